engram_layer(grpc
  guarded_service.cc handlers.cc pair_handlers.cc reflection.cc requests.cc result_writer.cc
  server.cc service.cc wire_call.cc)
target_link_libraries(engram_grpc PUBLIC engram_api engram_wire)
include(reflection.cmake)
