find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

# A layer of the server. Its headers are included as "layer/name.h".
function(engram_layer name)
  add_library(engram_${name} STATIC ${ARGN})
  target_include_directories(engram_${name} PUBLIC ${PROJECT_SOURCE_DIR}/server)
  target_link_libraries(engram_${name} PUBLIC engram_types)
endfunction()

add_subdirectory(bits)
add_subdirectory(models)
add_subdirectory(storage)
add_subdirectory(memory)
add_subdirectory(backup)
add_subdirectory(metrics)
add_subdirectory(rpc)

add_executable(engramd flags.cc logging.cc main.cc)
target_link_libraries(engramd PRIVATE
  engram_rpc absl::time CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog
  $<TARGET_NAME_IF_EXISTS:absl::log_initialize> $<TARGET_NAME_IF_EXISTS:absl::log_sink_registry>
  $<TARGET_NAME_IF_EXISTS:absl::log_globals>)
