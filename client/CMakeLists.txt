add_subdirectory(cpp)
if(ENGRAM_BUILD_PROGRAMS)
  add_subdirectory(cli)
endif()
