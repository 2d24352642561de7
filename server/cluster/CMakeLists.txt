engram_layer(cluster follower.cc)
target_link_libraries(engram_cluster PUBLIC Threads::Threads PRIVATE spdlog::spdlog)
