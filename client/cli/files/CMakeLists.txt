# Users' files in, and exports and pictures out.

find_package(simdjson CONFIG REQUIRED)

add_subdirectory(io)
add_subdirectory(sources)

engram_cli_part(files checks.cc formats.cc reader.cc)
target_link_libraries(engram_files PUBLIC engram_file_sources PRIVATE absl::flat_hash_map)
