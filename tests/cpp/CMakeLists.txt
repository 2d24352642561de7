engram_test(client SOURCES client_test.cc failures_test.cc matching_test.cc
            LIBRARIES Engram::client engram_wire)
target_compile_definitions(client_test PRIVATE ENGRAMD="$<TARGET_FILE:engramd>")
add_dependencies(client_test engramd)
