add_subdirectory(kernels)
add_subdirectory(common)
add_subdirectory(hebb)
add_subdirectory(delta)
add_subdirectory(willshaw)

engram_layer(networks networks.cc)
target_link_libraries(engram_networks PUBLIC engram_delta engram_hebb engram_willshaw)
