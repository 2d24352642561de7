# The kernels that only the networks use.
target_sources(engram_bits PRIVATE ../bits/dense.cc ../bits/overlaps.cc ../bits/row_sum.cc)

engram_layer(networks
  network.cc hebb.cc delta.cc willshaw.cc dynamics.cc factored_synapses.cc drift.cc
  dense_synapses.cc thin_synapses.cc least_squares.cc algebra.cc matrix.cc link_synapses.cc
  links.cc)
target_link_libraries(engram_networks PUBLIC engram_bits PRIVATE Eigen3::Eigen PkgConfig::xxhash)

engram_layer(models exact.cc model.cc)
target_link_libraries(engram_models PUBLIC engram_networks)
