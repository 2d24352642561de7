engram_test(backup SOURCES verify_test.cc LIBRARIES engram_engine)
