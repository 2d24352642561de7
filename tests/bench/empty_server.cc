// A gRPC server whose Recall does nothing: the ceiling for one cue a call.

#include <grpcpp/grpcpp.h>

#include <iostream>

#include "engram/v1/engram.grpc.pb.h"

namespace {

using engram::v1::QueryResponse;
using engram::v1::RecallRequest;

class Empty final : public engram::v1::EngramService::Service {
  grpc::Status Recall(grpc::ServerContext* /*context*/, const RecallRequest* /*request*/,
                      QueryResponse* /*response*/) override {
    return grpc::Status::OK;
  }

  grpc::Status StreamRecall(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<QueryResponse, RecallRequest>* stream) override {
    for (RecallRequest request; stream->Read(&request);) stream->Write({});
    return grpc::Status::OK;
  }
};

}  // namespace

int main() {
  Empty service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);  // as engramd has it
  const auto server = builder.BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << std::endl;
  server->Wait();
}
