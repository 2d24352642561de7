cmake_minimum_required(VERSION 3.25)
project(Example CXX)

if(ENGRAM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Engram GIT_REPOSITORY ${ENGRAM_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Engram)
else()
  find_package(Engram 2.0 REQUIRED)
endif()

add_executable(example example.cc)
target_link_libraries(example PRIVATE Engram::client)
