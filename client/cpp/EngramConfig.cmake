# find_package(Engram) gives the target Engram::client.

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(gRPC CONFIG)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/EngramTargets.cmake)
