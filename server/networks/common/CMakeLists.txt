engram_layer(network_common dense_synapses.cc dynamics.cc matrix.cc)
target_link_libraries(engram_network_common PUBLIC engram_network_kernels PRIVATE PkgConfig::xxhash)
