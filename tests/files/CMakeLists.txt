engram_test(files SOURCES stream_test.cc text_test.cc LIBRARIES engram_files)

add_executable(files_bench bench.cc)
target_link_libraries(files_bench PRIVATE engram_files)
