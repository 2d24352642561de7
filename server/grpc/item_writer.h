#ifndef ENGRAM_SERVER_GRPC_ITEM_WRITER_H_
#define ENGRAM_SERVER_GRPC_ITEM_WRITER_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "engram/wire.h"
#include "grpc/handlers.h"
#include "grpc/reply_ram.h"

namespace engram::rpc {

// An engine::ItemSink that fills the `items` or `packed_items` of a response.
template <typename Response>
class ItemWriter {
 public:
  // `reserved` bytes of a reply are left for its other fields.
  ItemWriter(v1::Form form, Exchange<Response>& x, size_t reserved = 0)
      : form_(form == v1::FORM_UNSPECIFIED ? v1::FORM_TEXT : form),
        x_(x),
        ram_(x.ram),
        used_(reserved) {}

  // A stream first sends what it has, if that is enough. A unary reply that has no room for the
  // item gives false. The first always fits.
  absl::StatusOr<bool> operator()(const Item& item) {
    const size_t bytes = ReplyRam::BytesFor(item, form_);
    if (!x_.send) {
      used_ += wire::SizeBound(item, form_ == v1::FORM_TEXT);
      if (used_ > kMaxReplyBytes) return false;
    } else if (ram_.IsFullFor(bytes)) {
      ENGRAM_RETURN_IF_ERROR(x_.send(x_.response));
      // Clearing the items would keep the room of each at the largest that it has been.
      google::protobuf::RepeatedPtrField<v1::Item>().Swap(x_.response.mutable_items());
      x_.response.clear_packed_items();
      ram_.Restart();
    }
    ENGRAM_RETURN_IF_ERROR(ram_.Add(bytes));
    if (form_ == v1::FORM_PACKED) {
      wire::Append(item, x_.response.mutable_packed_items());
    } else {
      wire::Write(item, form_ == v1::FORM_TEXT, x_.response.add_items());
    }
    return true;
  }

 private:
  v1::Form form_;
  Exchange<Response>& x_;
  ReplyRam ram_;
  size_t used_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_ITEM_WRITER_H_
