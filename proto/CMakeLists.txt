# The code that is generated from the API, and the C++ that both sides share.

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(protos engram/v1/engram.proto engram/v1/resources.proto)
set(generated engram.pb.cc engram.pb.h engram.grpc.pb.cc engram.grpc.pb.h
              resources.pb.cc resources.pb.h)
list(TRANSFORM generated PREPEND ${generated_dir}/engram/v1/)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I . --cpp_out ${generated_dir} --grpc_out ${generated_dir}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos}
  DEPENDS ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O2")

add_library(engram_proto STATIC ${generated})
target_include_directories(engram_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(engram_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)

add_subdirectory(common)
