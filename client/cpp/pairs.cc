// Client::Pairs and Client::Groups.

#include "connection.h"
#include "engram/client.h"
#include "engram/status.h"
#include "engram/v1/engram.pb.h"
#include "engram/wire.h"
#include "failure.h"
#include "pipeline.h"
#include "query_request.h"

namespace engram {
namespace {

using internal::Malformed;

// Makes the call `method`, and has `take` read each of its responses.
template <typename Request, typename Response>
absl::StatusOr<Progress> Download(const internal::Connection& connection, std::string_view method,
                                  std::string_view memory, const QueryOptions& options,
                                  const Sink<const Progress>& progress,
                                  absl::FunctionRef<absl::Status(Response&)> take) {
  Request request;
  ENGRAM_RETURN_IF_ERROR(internal::SetQuestion(connection, memory, options, request));
  Response response;
  std::optional<Progress> reached;
  const auto check_and_take = [&] {
    if (reached && reached->revision != response.revision()) return Malformed();
    reached = {response.revision(), response.done(), response.total()};
    ENGRAM_RETURN_IF_ERROR(take(response));
    return progress ? progress(*reached) : absl::OkStatus();
  };
  ENGRAM_RETURN_IF_ERROR(
      connection.Download({method, internal::Access::kRead}, request, response, check_and_take));
  if (reached->done != reached->total) return Malformed();
  return *reached;
}

}  // namespace

absl::StatusOr<Progress> Client::Pairs(std::string_view memory, const Sink<Pair>& pairs,
                                       const QueryOptions& options,
                                       const Sink<const Progress>& progress) const {
  Pair pair;
  const auto take = [&](const v1::PairsResponse& response) {
    if (!wire::HasPairs(response)) return Malformed();
    for (int i = 0; i < response.a_size(); ++i) {
      wire::Read(response, i, &pair);
      ENGRAM_RETURN_IF_ERROR(pairs(pair));
    }
    return absl::OkStatus();
  };
  return Download<v1::PairsRequest, v1::PairsResponse>(*connection_, "Pairs", memory, options,
                                                       progress, take);
}

absl::StatusOr<std::vector<Pair>> Client::Pairs(std::string_view memory,
                                                const QueryOptions& options) const {
  std::vector<Pair> pairs;
  ENGRAM_RETURN_IF_ERROR(Pairs(memory, internal::SinkInto(pairs), options).status());
  return pairs;
}

absl::StatusOr<Progress> Client::Groups(std::string_view memory, const Sink<Member>& members,
                                        const QueryOptions& options,
                                        const Sink<const Progress>& progress) const {
  Member member;
  uint64_t size = 0;
  uint64_t given = 0;  // of the members of the last group that has begun
  const auto take = [&](const v1::GroupsResponse& response) {
    int begun = 0;
    for (const std::string& id : response.ids()) {
      if (given == size) {
        if (begun == response.sizes_size()) return Malformed();
        size = response.sizes(begun++);
        given = 0;
      }
      member.id = id;
      member.first = given == 0;
      member.last = ++given == size;
      member.group_size = size;
      ENGRAM_RETURN_IF_ERROR(members(member));
    }
    return begun == response.sizes_size() ? absl::OkStatus() : Malformed();
  };
  absl::StatusOr<Progress> end = Download<v1::GroupsRequest, v1::GroupsResponse>(
      *connection_, "Groups", memory, options, progress, take);
  if (end.ok() && given != size) return Malformed();
  return end;
}

absl::StatusOr<std::vector<Group>> Client::Groups(std::string_view memory,
                                                  const QueryOptions& options) const {
  std::vector<Group> groups;
  const Sink<Member> add = [&](Member& member) {
    if (member.first) groups.emplace_back();
    groups.back().ids.push_back(std::move(member.id));
    return absl::OkStatus();
  };
  ENGRAM_RETURN_IF_ERROR(Groups(memory, add, options).status());
  return groups;
}

}  // namespace engram
