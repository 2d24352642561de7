engram_layer(grpc
  guarded_service.cc handlers.cc pair_handlers.cc reflection.cc requests.cc result_writer.cc
  server.cc service.cc wire_call.cc)
target_link_libraries(engram_grpc PUBLIC engram_api engram_wire)

# gRPC's own protos, which reflection speaks and describes.
find_path(GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
engram_compile_protos(engram_grpc ROOT ${GRPC_PROTO_DIR} OPTIMIZE -O1
  PROTOS grpc/health/v1/health grpc/reflection/v1/reflection grpc/reflection/v1alpha/reflection)
