engram_layer(rpc guard.cc requests.cc result_writer.cc server.cc service.cc handlers.cc)
target_link_libraries(engram_rpc
  PUBLIC engram_memory engram_wire
  PRIVATE gRPC::grpc++_reflection spdlog::spdlog)
