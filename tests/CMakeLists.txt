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

foreach(folder common journal search networks engine engine/backup cpp files bench fuzz)
  add_subdirectory(${folder})
endforeach()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  add_executable(planted_race_test search/planted_race.cc)
  target_link_libraries(planted_race_test PRIVATE engram_search)
  add_test(NAME planted_race COMMAND planted_race_test)
  set_tests_properties(planted_race PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
endif()
