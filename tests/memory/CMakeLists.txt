engram_test(memory SOURCES memory_test.cc LIBRARIES engram_memory)
