engram_layer(delta algebra.cc delta.cc least_squares.cc thin_synapses.cc)
target_link_libraries(engram_delta PUBLIC engram_network_common PRIVATE Eigen3::Eigen)
