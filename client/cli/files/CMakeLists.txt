# Users' files in, and exports and pictures out.

find_package(PNG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(engram_files STATIC
  cells.cc checks.cc columns.cc comments.cc decoders.cc formats.cc fps_source.cc input.cc
  json_parser.cc json_rows.cc json_source.cc json_writer.cc npy_source.cc pattern_column.cc
  picture.cc picture_source.cc reader.cc rounding.cc row_parser.cc source.cc
  table_source.cc)
target_include_directories(engram_files PUBLIC ..)
target_link_libraries(engram_files
  PUBLIC engram_types
  PRIVATE absl::flat_hash_map absl::function_ref PNG::PNG simdjson::simdjson ZLIB::ZLIB
          ${CSV_LIBRARY})
