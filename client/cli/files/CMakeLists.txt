# Users' files in, and exports and pictures out.

add_library(engram_files STATIC json_writer.cc)
target_include_directories(engram_files PUBLIC ..)
target_link_libraries(engram_files PUBLIC engram_types)
