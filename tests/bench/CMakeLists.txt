# Not part of `all`: `./dev bench` builds it. Peers are in *_native.cc, built for this very CPU.
file(GLOB network_sources CONFIGURE_DEPENDS networks*.cc)
add_executable(engram_bench EXCLUDE_FROM_ALL harness.cc ${network_sources})
target_include_directories(engram_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
find_package(Eigen3 CONFIG REQUIRED)
target_link_libraries(engram_bench PRIVATE engram_memory Eigen3::Eigen)
file(GLOB native_sources CONFIGURE_DEPENDS *_native.cc)
set_source_files_properties(${native_sources} PROPERTIES COMPILE_OPTIONS -march=native)
