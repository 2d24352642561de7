# These time one layer, and have no peer.
add_executable(files_bench files_bench.cc)
target_include_directories(files_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(files_bench PRIVATE engram_files)
add_executable(journal_bench journal_bench.cc)
target_link_libraries(journal_bench PRIVATE engram_sqlite)

# The rest is not part of `all`: `./dev bench` builds it.
find_package(Eigen3 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

file(GLOB network_sources CONFIGURE_DEPENDS networks*.cc)
add_executable(engram_bench EXCLUDE_FROM_ALL
  calls.cc faiss.cc groups.cc harness.cc iris_native.cc keys.cc loads.cc local_memory.cc measures.cc
  popcount_native.cc process.cc search.cc sorted_scan_native.cc ${network_sources})
target_include_directories(engram_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(engram_bench PRIVATE ENGRAM_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(engram_bench PRIVATE
  engram_client engram_engine engram_sqlite engram_wire Eigen3::Eigen PkgConfig::hiredis ZLIB::ZLIB)

add_executable(engram_empty_server EXCLUDE_FROM_ALL empty_server.cc)
target_link_libraries(engram_empty_server PRIVATE engram_wire)
add_dependencies(engram_bench engram engramd engram_empty_server)

# The peers in these files are built for this very CPU.
file(GLOB native_sources CONFIGURE_DEPENDS *_native.cc)
set_source_files_properties(${native_sources} PROPERTIES COMPILE_OPTIONS
  "-march=native;$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>")
# The Eigen peers split their own work. With FAISS's OpenMP, Eigen would split it again and stall.
set_source_files_properties(${native_sources} PROPERTIES COMPILE_DEFINITIONS EIGEN_DONT_PARALLELIZE)

# FAISS ships one library per instruction set. The last that is installed is the best.
find_package(OpenMP QUIET COMPONENTS CXX)
find_package(faiss CONFIG QUIET)
foreach(target faiss faiss_avx2 faiss_avx512 faiss_avx512_spr)
  if(TARGET ${target})
    set(best_faiss ${target})
  endif()
endforeach()
if(best_faiss)
  set_source_files_properties(faiss.cc PROPERTIES COMPILE_DEFINITIONS ENGRAM_HAVE_FAISS)
  target_link_libraries(engram_bench PRIVATE ${best_faiss} OpenMP::OpenMP_CXX)
endif()
