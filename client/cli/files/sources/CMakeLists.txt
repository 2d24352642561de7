# The rows of each format.

find_library(CSV_LIBRARY csv REQUIRED)

engram_cli_part(file_sources
  cells.cc columns.cc comments.cc fps_source.cc json_parser.cc json_rows.cc json_source.cc
  npy_source.cc pattern_column.cc picture_source.cc rounding.cc row_parser.cc source.cc
  table_source.cc)
target_link_libraries(engram_file_sources
  PUBLIC engram_file_io PRIVATE absl::flat_hash_map simdjson::simdjson ${CSV_LIBRARY})
