engram_test(search SOURCES search_test.cc LIBRARIES engram_search)
