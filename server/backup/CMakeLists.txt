engram_layer(backup format.cc restore.cc take.cc)
target_link_libraries(engram_backup PUBLIC engram_memory PRIVATE engram_wire PkgConfig::xxhash)
