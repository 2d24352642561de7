# The "programs" component, and a Debian package for each component.

install(TARGETS engramd engram COMPONENT programs)
install(FILES server/debian/engram.service DESTINATION lib/systemd/system COMPONENT programs)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Engram maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME engram)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server engramd, its systemd unit, and the command engram.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS "ca-certificates, passwd")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA
     PREPEND ${CMAKE_CURRENT_LIST_DIR}/debian/)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libengram-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ client library, its CMake package, and the protos.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
# gRPC's CMake package fails to load without its compiler plug-ins.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
    "libabsl-dev, libgrpc++-dev, libprotobuf-dev, libssl-dev, protobuf-compiler-grpc")
include(CPack)
