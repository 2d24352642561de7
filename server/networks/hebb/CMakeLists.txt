engram_layer(hebb factored_synapses.cc hebb.cc sweep_changes.cc)
target_link_libraries(engram_hebb PUBLIC engram_network_common)
