engram_layer(journal
  format1.cc memory_state.cc record.cc run.cc run_edit.cc run_merger.cc run_scan.cc spec.cc)
target_link_libraries(engram_journal
  PUBLIC absl::function_ref PRIVATE absl::strings engram_wire PkgConfig::xxhash)

add_subdirectory(backup)
add_subdirectory(postgres)
add_subdirectory(sqlite)
