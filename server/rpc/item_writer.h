#ifndef ENGRAM_SERVER_RPC_ITEM_WRITER_H_
#define ENGRAM_SERVER_RPC_ITEM_WRITER_H_

#include <cstddef>

#include "engram/limits.h"
#include "engram/wire.h"
#include "memory/item_set.h"

namespace engram::rpc {

// Fills the `items` or `packed_items` of a response, up to the size of a reply.
template <typename Response>
class ItemWriter {
 public:
  // `reserved` bytes are left for the response's other fields.
  ItemWriter(const memory::ItemSet& items, v1::Form form, Response& response, size_t reserved = 0)
      : items_(items), form_(form), response_(response), used_(reserved) {}

  // Returns false, and adds nothing, if the item does not fit. The first always does.
  bool Add(bits::Place place) {
    items_[place].CopyTo(items_.layout(), item_);
    const size_t size = wire::SizeBound(item_, form_ == v1::FORM_TEXT);
    if (used_ + size > kMaxReplyBytes) return false;
    used_ += size;
    if (form_ == v1::FORM_PACKED) {
      wire::Append(item_, response_.mutable_packed_items());
    } else {
      wire::Write(item_, form_ == v1::FORM_TEXT, response_.add_items());
    }
    return true;
  }

 private:
  const memory::ItemSet& items_;
  v1::Form form_;
  Response& response_;
  size_t used_;
  Item item_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_ITEM_WRITER_H_
