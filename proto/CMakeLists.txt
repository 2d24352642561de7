# What both sides share: the plain types, and on top of them the generated code and conversions.

add_library(engram_types STATIC
  engram/notation.cc engram/notation_writer.cc engram/pattern.cc engram/status.cc engram/types.cc)
target_include_directories(engram_types PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(engram_types PUBLIC cxx_std_20)
target_link_libraries(engram_types PUBLIC
  absl::inlined_vector absl::status absl::statusor absl::str_format absl::strings)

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

add_library(engram_wire STATIC engram/wire.cc ${generated})
target_include_directories(engram_wire SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(engram_wire PUBLIC engram_types gRPC::grpc++ protobuf::libprotobuf)
