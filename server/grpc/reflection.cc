#include "grpc/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>

#include "engram/v1/engram.pb.h"
#include "grpc/guarded_service.h"
#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace engram::rpc {
namespace {

namespace alpha = grpc::reflection::v1alpha;
namespace stable = grpc::reflection::v1;
using google::protobuf::Descriptor;
using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;

// Each service is found through a message of its file, which makes the linker keep that file.
template <typename Response>
void ListServices(Response& response) {
  for (const Descriptor* message :
       {v1::StoreRequest::descriptor(), grpc::health::v1::HealthCheckRequest::descriptor(),
        stable::ServerReflectionRequest::descriptor(),
        alpha::ServerReflectionRequest::descriptor()}) {
    response.mutable_list_services_response()->add_service()->set_name(
        message->file()->service(0)->full_name());
  }
}

// Gives `file`, and then all that it imports. Returns false if it is null.
template <typename Response>
bool DescribeFile(const FileDescriptor* file, Response& response) {
  if (file == nullptr) return false;
  std::vector<const FileDescriptor*> files{file};
  for (size_t next = 0; next < files.size(); ++next) {
    google::protobuf::FileDescriptorProto description;
    files[next]->CopyTo(&description);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        description.SerializeAsString());
    for (int i = 0; i < files[next]->dependency_count(); ++i) {
      const FileDescriptor* const imported = files[next]->dependency(i);
      if (std::ranges::count(files, imported) == 0) files.push_back(imported);
    }
  }
  return true;
}

// Returns false if the request names something unknown.
template <typename Request, typename Response>
bool Answer(const Request& request, Response& response) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  switch (request.message_request_case()) {
    case Request::kListServices:
      ListServices(response);
      return true;
    case Request::kFileByFilename:
      return DescribeFile(pool.FindFileByName(request.file_by_filename()), response);
    case Request::kFileContainingSymbol:
      return DescribeFile(pool.FindFileContainingSymbol(request.file_containing_symbol()),
                          response);
    case Request::kAllExtensionNumbersOfType:
      // The services' files are proto3 and define no extensions, so every list is empty.
      response.mutable_all_extension_numbers_response()->set_base_type_name(
          request.all_extension_numbers_of_type());
      return pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr;
    default:
      return false;
  }
}

// The two versions differ only in the name of their package.
template <typename Request, typename Response>
void AddVersion(GuardedService& service) {
  service.Add(*Request::descriptor()->file()->service(0)->method(0), [](const Turn& turn) {
    const auto& request = static_cast<const Request&>(turn.request);
    auto& response = static_cast<Response&>(turn.response);
    // The response repeats the request.
    ENGRAM_RETURN_IF_ERROR(turn.ram.Grow(4 * request.ByteSizeLong()));
    if (!Answer(request, response)) {
      response.mutable_error_response()->set_error_code(
          static_cast<int>(absl::StatusCode::kNotFound));
      response.mutable_error_response()->set_error_message("no such file, symbol or extension");
    }
    response.set_valid_host(request.host());
    *response.mutable_original_request() = request;
    return absl::OkStatus();
  });
}

}  // namespace

std::unique_ptr<grpc::Service> MakeReflection(api::Guard& guard) {
  auto service = std::make_unique<GuardedService>(guard);
  AddVersion<stable::ServerReflectionRequest, stable::ServerReflectionResponse>(*service);
  AddVersion<alpha::ServerReflectionRequest, alpha::ServerReflectionResponse>(*service);
  return service;
}

}  // namespace engram::rpc
