engram_layer(rpc
  access.cc backup_handler.cc guard.cc guarded_service.cc handlers.cc open_calls.cc reflection.cc
  requests.cc result_writer.cc server.cc service.cc watchdog.cc wire_call.cc)
target_link_libraries(engram_rpc
  PUBLIC engram_backup engram_memory engram_metrics engram_wire
  PRIVATE absl::cleanup OpenSSL::Crypto spdlog::spdlog)
include(reflection.cmake)
