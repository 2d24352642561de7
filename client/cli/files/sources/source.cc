#include "files/sources/source.h"

#include <utility>
#include <vector>

namespace engram::files {

ReadContext::ReadContext(MemorySpec memory, Purpose read_for, ReadOptions read_options)
    : spec(std::move(memory)),
      purpose(read_for),
      options(std::move(read_options)),
      keys(spec.key_bits, options.notation),
      values(spec.value_bits, options.notation),
      masks(spec.key_bits, options.notation) {}

const std::string& ReadContext::column(Field field) const {
  return *PerField<const std::string*>{&options.id_column,    &options.key_column,
                                       &options.value_column, &options.payload_column,
                                       &options.tags_column,  &options.known_column}[field];
}

std::optional<Field> ReadContext::chosen() const {
  for (const Field field : kFields) {
    if (!column(field).empty()) return field;
  }
  return std::nullopt;
}

void ReadContext::Note(const std::string& message) const {
  if (options.note) options.note(message);
}

absl::Status ApplyMask(const Pattern& mask, Pattern* key) {
  if (key->empty()) return absl::OkStatus();
  if (mask.empty()) return Invalid("expected a mask of %d bits, but there is none", key->width());
  if (mask.has_unknown()) return Invalid("a mask cannot have unknown bits");
  std::vector<uint64_t> known(mask.ones().begin(), mask.ones().end());
  for (size_t i = 0; i < key->known().size(); ++i) known[i] &= key->known()[i];
  *key = Pattern::FromWords(key->width(), key->ones().data(), known.data());
  return absl::OkStatus();
}

}  // namespace engram::files
