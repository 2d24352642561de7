engram_layer(willshaw link_synapses.cc links.cc willshaw.cc)
target_link_libraries(engram_willshaw PUBLIC engram_network_common)
