engram_layer(journal memory_state.cc record.cc run.cc run_edit.cc run_scan.cc)
target_link_libraries(engram_journal
  PUBLIC absl::function_ref PRIVATE absl::strings PkgConfig::xxhash)

add_subdirectory(backup)
add_subdirectory(postgres)
add_subdirectory(sqlite)
