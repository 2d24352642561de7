engram_layer(models exact.cc model.cc)
target_link_libraries(engram_models PUBLIC engram_networks)
