engram_layer(models exact.cc responder.cc)
target_link_libraries(engram_models PUBLIC engram_networks)
