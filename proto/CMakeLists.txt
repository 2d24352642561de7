# The code that is generated from the API, and the C++ that both sides share.

# Compiles the PROTOS under ROOT into a target. The one named by SERVICE gets gRPC's stubs too.
function(engram_compile_protos target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ROOT;SERVICE;OPTIMIZE" "PROTOS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM arg_PROTOS REPLACE "(.+)" "${arg_ROOT}/\\1.proto" OUTPUT_VARIABLE sources)
  foreach(proto IN LISTS arg_PROTOS)
    set(generated .pb.cc .pb.h)
    set(flags --cpp_out ${folder})
    if(proto STREQUAL arg_SERVICE)
      list(APPEND generated .grpc.pb.cc .grpc.pb.h)
      list(APPEND flags --grpc_out ${folder}
                        --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    list(TRANSFORM generated PREPEND ${folder}/${proto})
    add_custom_command(
      OUTPUT ${generated}
      COMMAND protobuf::protoc -I . ${flags} ${proto}.proto
      DEPENDS ${sources}
      WORKING_DIRECTORY ${arg_ROOT})
    set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;${arg_OPTIMIZE}")
    target_sources(${target} PRIVATE ${generated})
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()

add_library(engram_proto STATIC)
engram_compile_protos(engram_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} OPTIMIZE -O2
  PROTOS engram/v1/engram engram/v1/resources SERVICE engram/v1/engram)
target_link_libraries(engram_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)

add_subdirectory(common)
