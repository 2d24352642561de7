#include "turns.h"

#include "checks.h"
#include "connection.h"
#include "engram/status.h"
#include "engram/v1/engram.pb.h"
#include "engram/wire.h"

namespace engram::internal {

void UnshiftedMemories::Note(const MemorySpec& spec) {
  constexpr size_t kMostNames = 4096;
  const std::lock_guard lock(mutex_);
  if (spec.shifts.value_or(0) != 0) {
    names_.erase(spec.name);
    return;
  }
  if (names_.size() == kMostNames) names_.clear();
  names_.insert(spec.name);
}

bool UnshiftedMemories::Has(std::string_view memory) const {
  const std::lock_guard lock(mutex_);
  return names_.contains(memory);
}

absl::StatusOr<size_t> TurnsPerCue(const Connection& connection, std::string_view memory,
                                   const QueryOptions& options) {
  const auto turns = [](size_t shifts) { return 2 * shifts + 1; };
  if (options.shifts) return turns(*options.shifts);
  if (connection.unshifted().Has(memory)) return turns(0);

  ENGRAM_RETURN_IF_ERROR(CheckName(memory));
  v1::GetMemoryRequest request;
  request.set_memory(std::string(memory));
  request.set_allow_stale(connection.allow_stale() || options.allow_stale);
  v1::GetMemoryResponse response;
  const absl::Status status = connection.Call({"GetMemory", Access::kRead}, request, response);
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) return status;
  // The job's own request will meet any other refusal that matters to it.
  if (!status.ok()) return turns(0);
  const MemorySpec spec = wire::Read(response.memory()).spec;
  connection.unshifted().Note(spec);
  return turns(spec.shifts.value_or(0));
}

}  // namespace engram::internal
