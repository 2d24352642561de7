#include "files/source.h"

#include <utility>

namespace engram::files {

Job::Job(MemorySpec memory, Purpose read_for, ReadOptions read_options)
    : spec(std::move(memory)),
      purpose(read_for),
      options(std::move(read_options)),
      keys(spec.key_bits, options.notation),
      values(spec.value_bits, options.notation) {}

const std::string& Job::column(Field field) const {
  return *PerField<const std::string*>{&options.id_column, &options.key_column,
                                       &options.value_column, &options.payload_column,
                                       &options.tags_column}[field];
}

std::optional<Field> Job::chosen() const {
  for (const Field field : kFields) {
    if (!column(field).empty()) return field;
  }
  return std::nullopt;
}

void Job::Note(const std::string& message) const {
  if (options.note) options.note(message);
}

}  // namespace engram::files
