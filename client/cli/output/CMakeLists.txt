engram_cli_part(output answers.cc console.cc drawing.cc interrupt.cc progress.cc table.cc text.cc)
target_link_libraries(engram_output PUBLIC engram_files PRIVATE absl::time Threads::Threads)
