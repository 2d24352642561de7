find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

# The library of one folder of the server. Its headers are included by their path from here.
function(engram_layer name)
  add_library(engram_${name} STATIC ${ARGN})
  target_include_directories(engram_${name} PUBLIC ${PROJECT_SOURCE_DIR}/server)
  target_link_libraries(engram_${name} PUBLIC engram_types)
  set_property(GLOBAL APPEND PROPERTY ENGRAM_LAYERS engram_${name})
endfunction()

# Each depends only on those before it.
add_subdirectory(journal)
add_subdirectory(search)
add_subdirectory(networks)
add_subdirectory(cluster)
add_subdirectory(engine)
add_subdirectory(api)
add_subdirectory(grpc)

add_executable(engramd flags.cc logging.cc main.cc)
target_link_libraries(engramd PRIVATE
  engram_grpc engram_postgres engram_sqlite
  absl::time CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog
  $<TARGET_NAME_IF_EXISTS:absl::log_initialize> $<TARGET_NAME_IF_EXISTS:absl::log_sink_registry>
  $<TARGET_NAME_IF_EXISTS:absl::log_globals>)
