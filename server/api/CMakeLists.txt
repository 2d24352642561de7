engram_layer(api access.cc guard.cc metrics_endpoint.cc open_calls.cc timed_journal.cc watchdog.cc)
target_link_libraries(engram_api
  PUBLIC engram_engine PRIVATE absl::cleanup OpenSSL::Crypto prometheus-cpp::pull spdlog::spdlog)
