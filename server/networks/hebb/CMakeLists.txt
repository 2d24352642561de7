engram_layer(hebb drift.cc factored_synapses.cc hebb.cc)
target_link_libraries(engram_hebb PUBLIC engram_network_common)
