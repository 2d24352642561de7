engram_layer(search_index bucket_filter.cc substring_index.cc substring_join.cc)
target_link_libraries(engram_search_index PUBLIC engram_search_common PRIVATE absl::cleanup)
