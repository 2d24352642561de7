# The "development" component: the library, its headers, the protos and the CMake package.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Engram)

foreach(name client proto types wire)
  set_target_properties(engram_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS engram_${name} EXPORT EngramTargets COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(EXPORT EngramTargets NAMESPACE Engram:: DESTINATION ${package_dir} COMPONENT development)

install(DIRECTORY client/cpp/include/engram TYPE INCLUDE COMPONENT development)
install(FILES proto/common/engram/limits.h proto/common/engram/notation.h
              proto/common/engram/pattern.h proto/common/engram/types.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/engram COMPONENT development)
install(DIRECTORY proto/engram/v1
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/engram COMPONENT development)

# A program that was written for release 1 builds with this one.
write_basic_package_version_file(EngramConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES client/cpp/EngramConfig.cmake ${PROJECT_BINARY_DIR}/EngramConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT development)
