find_package(GTest CONFIG REQUIRED)

# One test program per folder: engram_test(NAME SOURCES a.cc b.cc LIBRARIES c).
function(engram_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O1)
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

foreach(folder proto bits models storage memory backup files client bench)
  add_subdirectory(${folder})
endforeach()
