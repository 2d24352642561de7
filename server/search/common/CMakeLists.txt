engram_layer(search_common buffer.cc distance.cc measure.cc parallel.cc)
target_link_libraries(engram_search_common PUBLIC absl::function_ref hwy::hwy PRIVATE TBB::tbb)
# Highway uses the vector popcount only on request. SSSE3 adds build time and serves no server, and
# the scan keeps vectors in arrays, which those of SVE do not allow.
target_compile_definitions(engram_search_common PUBLIC HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
