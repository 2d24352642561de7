engram_layer(network_kernels dense.cc overlaps.cc row_sum.cc)
target_link_libraries(engram_network_kernels PUBLIC engram_search)
