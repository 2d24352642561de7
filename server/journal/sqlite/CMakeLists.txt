find_package(SQLite3 REQUIRED)

engram_layer(sqlite
  cleaner.cc data_directory.cc files.cc runs.cc sqlite.cc sqlite_journal.cc survey.cc tables.cc
  trash.cc vfs.cc)
target_link_libraries(engram_sqlite
  PUBLIC engram_journal PRIVATE absl::cleanup absl::time PkgConfig::xxhash spdlog::spdlog
  SQLite::SQLite3 Threads::Threads)
