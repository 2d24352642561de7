engram_layer(search_scan misses.cc scan.cc scan_cue.cc slices.cc transpose.cc)
target_link_libraries(engram_search_scan PUBLIC engram_search_common)
