add_subdirectory(common)
add_subdirectory(index)
add_subdirectory(scan)

engram_layer(search
  groups.cc overlap_scan.cc ranking.cc scanner.cc search.cc table.cc variants.cc wanted.cc)
target_link_libraries(engram_search
  PUBLIC engram_search_index engram_search_scan PRIVATE absl::cleanup absl::hash)
