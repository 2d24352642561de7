engram_layer(items item_list.cc item_set.cc judge.cc segment.cc tag_index.cc)
target_link_libraries(engram_items
  PUBLIC engram_journal engram_ram engram_search absl::flat_hash_map absl::flat_hash_set absl::hash)
