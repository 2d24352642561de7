find_package(SQLite3 REQUIRED)

engram_layer(storage data_directory.cc memory_state.cc run.cc sqlite.cc sqlite_files.cc
                     sqlite_journal.cc sqlite_runs.cc sqlite_tables.cc)
target_link_libraries(engram_storage PRIVATE
  absl::cleanup absl::function_ref PkgConfig::xxhash SQLite::SQLite3 Threads::Threads)
