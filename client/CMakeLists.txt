add_library(engram_client STATIC
  src/checks.cc src/client.cc src/connection.cc src/credentials.cc
  src/failure.cc src/pipeline.cc src/query.cc src/results.cc src/store.cc src/target.cc)
add_library(Engram::client ALIAS engram_client)
target_include_directories(engram_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(engram_client
  PUBLIC engram_types
  PRIVATE engram_wire absl::cord absl::flat_hash_map absl::random_random absl::time)
# Users link these into shared libraries too.
foreach(target engram_client engram_types engram_wire)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endforeach()

if(ENGRAM_BUILD_PROGRAMS)
  add_subdirectory(cli)
endif()
