engram_cli_part(commands
  arguments.cc backup.cc bench.cc demo.cc input.cc items.cc memories.cc pairs.cc query.cc store.cc
  trial.cc weights.cc)
target_link_libraries(engram_commands
  PUBLIC Engram::client engram_output PRIVATE CLI11::CLI11 absl::cleanup absl::time
  Threads::Threads)
# It runs once, and is most of the time that this folder takes to compile.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O1)
