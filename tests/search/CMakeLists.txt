engram_test(search SOURCES groups_test.cc measure_test.cc search_test.cc LIBRARIES engram_search)
