# The library of one folder of the CLI. Its headers are included by their path from here.
function(engram_cli_part name)
  add_library(engram_${name} STATIC ${ARGN})
  target_include_directories(engram_${name} PUBLIC ${PROJECT_SOURCE_DIR}/client/cli)
  target_link_libraries(engram_${name} PUBLIC engram_types)
endfunction()

add_subdirectory(files)
add_subdirectory(output)
add_subdirectory(commands)

add_executable(engram main.cc)
target_link_libraries(engram PRIVATE engram_commands)
