add_library(engram_client STATIC
  checks.cc client.cc connection.cc credentials.cc
  failure.cc pairs.cc pipeline.cc query.cc release1.cc results.cc store.cc target.cc turns.cc)
add_library(Engram::client ALIAS engram_client)
target_include_directories(engram_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(engram_client
  PUBLIC engram_types
  PRIVATE engram_wire absl::cord absl::flat_hash_map absl::random_random absl::time)
# Users link these into shared libraries too.
foreach(target engram_client engram_proto engram_types engram_wire)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endforeach()
