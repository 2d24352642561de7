# Compiles gRPC's own protos, which reflection speaks and describes.

find_path(GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
foreach(proto grpc/health/v1/health grpc/reflection/v1/reflection grpc/reflection/v1alpha/reflection)
  set(generated .pb.cc .pb.h)
  list(TRANSFORM generated PREPEND ${generated_dir}/${proto})
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I . --cpp_out ${generated_dir} ${proto}.proto
    DEPENDS ${GRPC_PROTO_DIR}/${proto}.proto
    WORKING_DIRECTORY ${GRPC_PROTO_DIR})
  set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")
  target_sources(engram_grpc PRIVATE ${generated})
endforeach()
target_include_directories(engram_grpc SYSTEM PRIVATE ${generated_dir})
