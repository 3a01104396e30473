#include "import/own_export/drawn.h"

namespace weft::own_export {
namespace {

template <typename Value, typename Result>
Result note_of(const Drawn& event, std::string_view key) {
  if (!event.args) return {};
  for (const Arg arg : event.trace.args_of(event.args)) {
    const std::string_view name = event.trace.strings[arg.key];
    if (!name.starts_with(kNotePrefix) || name.substr(kNotePrefix.size()) != key) continue;
    if (const auto* value = std::get_if<Value>(&arg.value)) return *value;
  }
  return {};
}

}  // namespace

MaybeInt Drawn::number(std::string_view key) const {
  return note_of<int64_t, MaybeInt>(*this, key);
}

StringId Drawn::text_id(std::string_view key) const {
  return note_of<StringId, StringId>(*this, key);
}

}  // namespace weft::own_export
