engram_test(bits SOURCES search_test.cc LIBRARIES engram_bits)
