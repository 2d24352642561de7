cmake_minimum_required(VERSION 3.25)
project(Engram VERSION 2.0.0 LANGUAGES C CXX
        DESCRIPTION "A networked content-addressable memory")

option(ENGRAM_BUILD_PROGRAMS "Build engramd and engram" ${PROJECT_IS_TOP_LEVEL})
option(ENGRAM_INSTALL "Make the rules for install and CPack" ${PROJECT_IS_TOP_LEVEL})
option(ENGRAM_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(ENGRAM_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Designated initialisers leave fields out on purpose, and GCC takes the move of an empty
# absl::InlinedVector for a read of uninitialised memory.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
                    $<$<BOOL:${ENGRAM_WERROR}>:-Werror>)

find_package(absl CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(Threads REQUIRED)

if(ENGRAM_BUILD_PROGRAMS)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(PkgConfig REQUIRED)
endif()

add_subdirectory(proto)
add_subdirectory(client)
if(ENGRAM_BUILD_PROGRAMS)
  add_subdirectory(server)
endif()
if(ENGRAM_INSTALL)
  include(GNUInstallDirs)
  include(client/cpp/install.cmake)
  if(ENGRAM_BUILD_PROGRAMS)
    include(server/install.cmake)
  endif()
endif()
if(ENGRAM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
