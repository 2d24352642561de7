#ifndef ENGRAM_CLIENT_CPP_RELEASE1_H_
#define ENGRAM_CLIENT_CPP_RELEASE1_H_

#include <string_view>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace engram::internal {

// The name of a field that is set in `request`, at any depth, and that a server of release 1 would
// ignore. Empty if there is none. It stays valid for ever.
std::string_view NewField(const google::protobuf::Message& request);

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_RELEASE1_H_
