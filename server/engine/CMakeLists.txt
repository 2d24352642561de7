add_subdirectory(ram)
add_subdirectory(items)
add_subdirectory(models)

engram_layer(engine
  backup.cc catalog.cc compactor.cc engine.cc load_sample.cc memory.cc pairs.cc query.cc
  reader.cc replay.cc restore.cc snapshot.cc)
target_link_libraries(engram_engine
  PUBLIC engram_backup engram_cluster engram_items engram_models absl::random_random PRIVATE
  PkgConfig::xxhash spdlog::spdlog)
