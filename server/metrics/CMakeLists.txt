engram_layer(metrics endpoint.cc timed_journal.cc)
target_link_libraries(engram_metrics PUBLIC engram_memory PRIVATE prometheus-cpp::pull)
