engram_layer(memory
  catalog.cc checks.cc compactor.cc follower.cc item_list.cc item_set.cc judge.cc machine.cc
  measure.cc memory.cc query.cc ram_budget.cc record.cc replay.cc segment.cc snapshot.cc
  tag_index.cc)
target_link_libraries(engram_memory
  PUBLIC engram_models engram_storage absl::cord absl::flat_hash_map absl::flat_hash_set absl::hash
         absl::random_random
  PRIVATE PkgConfig::xxhash spdlog::spdlog)
