add_subdirectory(files)

add_executable(engram
  answers.cc arguments.cc backup.cc bench.cc console.cc demo.cc drawing.cc input.cc interrupt.cc
  items.cc main.cc memories.cc progress.cc query.cc store.cc table.cc text.cc trial.cc weights.cc)
# It runs once, and is most of the time that this folder takes to compile.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(engram PRIVATE
  Engram::client engram_files CLI11::CLI11 absl::cleanup absl::time Threads::Threads)
