engram_test(memory SOURCES machine_test.cc memory_test.cc ram_test.cc writes_test.cc
            LIBRARIES engram_memory)
