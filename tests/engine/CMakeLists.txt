engram_test(engine SOURCES machine_test.cc matching_test.cc memory_test.cc ram_test.cc
            writes_test.cc
            LIBRARIES engram_engine engram_sqlite)
