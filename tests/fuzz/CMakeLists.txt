# libFuzzer targets, which need Clang. `./dev fuzz` builds and runs them.
option(ENGRAM_FUZZ "Instrument the libraries for libFuzzer" OFF)

foreach(name notation files stored requests)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_requests PRIVATE request_maker.cc)
target_link_libraries(fuzz_notation PRIVATE engram_types)
target_link_libraries(fuzz_files PRIVATE engram_files engram_engine)
target_link_libraries(fuzz_stored PRIVATE engram_grpc engram_sqlite)
target_link_libraries(fuzz_requests PRIVATE engram_grpc engram_sqlite)

if(ENGRAM_FUZZ)
  get_property(layers GLOBAL PROPERTY ENGRAM_LAYERS)
  foreach(library ${layers} engram_types engram_wire engram_files engram_file_io engram_file_sources)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # Tracing the comparisons of the inner loops would slow them severalfold, and guide nothing.
  foreach(library search network_kernels network_common hebb delta willshaw)
    target_compile_options(engram_${library} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()
