find_package(SQLite3 REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)

engram_layer(storage
  data_directory.cc memory_state.cc run.cc run_edit.cc run_scan.cc
  postgres.cc postgres_journal.cc postgres_pool.cc postgres_runs.cc postgres_tables.cc
  postgres_url.cc
  sqlite.cc sqlite_cleaner.cc sqlite_files.cc sqlite_journal.cc sqlite_runs.cc sqlite_survey.cc
  sqlite_tables.cc sqlite_trash.cc sqlite_vfs.cc)
target_link_libraries(engram_storage PRIVATE
  absl::cleanup absl::function_ref absl::random_random absl::time PkgConfig::libpq
  PkgConfig::xxhash spdlog::spdlog SQLite::SQLite3 Threads::Threads)
