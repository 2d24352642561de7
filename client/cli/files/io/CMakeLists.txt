# The bytes and lines of a file, decompressed and decoded, and pictures.

find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

engram_cli_part(file_io decoders.cc input.cc picture.cc)
target_link_libraries(engram_file_io
  PUBLIC absl::function_ref PRIVATE PNG::PNG ZLIB::ZLIB)
