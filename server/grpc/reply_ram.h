#ifndef ENGRAM_SERVER_GRPC_REPLY_RAM_H_
#define ENGRAM_SERVER_GRPC_REPLY_RAM_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engine/ram/task.h"
#include "engram/types.h"
#include "engram/v1/resources.pb.h"

namespace engram::rpc {

// Claims the RAM of a response as it is filled. A message takes several times its size on the wire,
// since each part of it is an object, and it is serialized while it still exists.
class ReplyRam {
 public:
  static constexpr size_t kObjectBytes = 64;

  static size_t BytesFor(const Item& item, v1::Form form) {
    const size_t bits = item.key.width() + item.value.width();
    size_t text = item.id.size() + item.payload.size() + (form == v1::FORM_TEXT ? bits : bits / 4);
    for (const std::string& tag : item.tags) text += tag.size() + 2;
    const bool has_extras = !item.payload.empty() || !item.tags.empty();
    const size_t objects = (form == v1::FORM_PACKED ? 1 : 6) + (has_extras ? 2 : 0);
    return 2 * text + kObjectBytes * (objects + item.tags.size());
  }

  explicit ReplyRam(engine::Claim& claim) : claim_(claim) {}

  absl::Status Add(size_t bytes) {
    used_ += bytes;
    if (used_ <= claimed_) return absl::OkStatus();
    const size_t more = used_ - claimed_ + used_ / 32;
    claimed_ += more;
    return claim_.Grow(more);
  }

  // A stream sends its response before adding that much, so that a slow reader holds little.
  bool IsFullFor(size_t bytes) const { return used_ != 0 && used_ + bytes > kStreamedBytes; }
  // Says that the response has been sent and emptied.
  void Restart() { used_ = 0; }

 private:
  static constexpr size_t kStreamedBytes = size_t{2} << 20;

  engine::Claim& claim_;
  size_t used_ = 0;
  size_t claimed_ = 0;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_REPLY_RAM_H_
