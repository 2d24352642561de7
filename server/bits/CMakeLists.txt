engram_layer(bits buffer.cc parallel.cc transpose.cc)
target_link_libraries(engram_bits PUBLIC absl::function_ref hwy::hwy PRIVATE TBB::tbb)
# Highway uses the vector popcount only on request. SSSE3 adds build time and serves no server.
target_compile_definitions(engram_bits PUBLIC HWY_WANT_AVX3_DL HWY_DISABLED_TARGETS=HWY_SSSE3)
