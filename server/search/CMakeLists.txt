engram_layer(search
  bucket_filter.cc buffer.cc distance.cc groups.cc measure.cc misses.cc overlap_scan.cc parallel.cc
  ranking.cc scan.cc scan_cue.cc scanner.cc search.cc slices.cc substring_index.cc substring_join.cc
  table.cc transpose.cc variants.cc wanted.cc)
target_link_libraries(engram_search
  PUBLIC absl::function_ref hwy::hwy PRIVATE absl::cleanup absl::hash TBB::tbb)
# Highway uses the vector popcount only on request. SSSE3 adds build time and serves no server, and
# the scan keeps vectors in arrays, which those of SVE do not allow.
target_compile_definitions(engram_search PUBLIC HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
