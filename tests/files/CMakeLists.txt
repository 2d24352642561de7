engram_test(files SOURCES stream_test.cc text_test.cc LIBRARIES engram_files)
