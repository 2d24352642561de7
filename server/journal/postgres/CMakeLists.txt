pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)

engram_layer(postgres
  pool.cc postgres.cc postgres_journal.cc runs.cc schema.cc tables.cc upgrade.cc url.cc)
target_link_libraries(engram_postgres
  PUBLIC engram_journal PRIVATE absl::cleanup absl::random_random absl::time PkgConfig::libpq
  PkgConfig::xxhash spdlog::spdlog Threads::Threads)
