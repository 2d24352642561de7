if(ENGRAM_BUILD_PROGRAMS)
  add_subdirectory(cli/files)
endif()
