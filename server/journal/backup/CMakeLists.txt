engram_layer(backup format.cc)
target_link_libraries(engram_backup
  PUBLIC engram_journal PRIVATE PkgConfig::xxhash)
