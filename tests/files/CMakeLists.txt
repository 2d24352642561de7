engram_test(files SOURCES columns_test.cc json_test.cc rounding_test.cc stream_test.cc text_test.cc
            LIBRARIES engram_files)
