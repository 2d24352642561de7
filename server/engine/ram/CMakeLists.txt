engram_layer(ram machine.cc ram_budget.cc)
target_link_libraries(engram_ram PUBLIC absl::cord absl::function_ref PRIVATE absl::cleanup)
