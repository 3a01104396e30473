#pragma once

#include <map>
#include <string_view>

#include "trace/builder.h"

namespace weft::own_export {

/// The group of the arguments that the export adds.
constexpr std::string_view kNotePrefix = "weft.";

/// A slice or instant of an export.
struct Drawn {
  const Trace& trace;
  Timestamp ts;
  Duration dur = 0;
  StringId name;
  TrackId track;
  ArgSetId args;

  /// A note, by its key without the prefix. None if it is missing, or of another type.
  MaybeInt number(std::string_view key) const;
  StringId text_id(std::string_view key) const;
  std::string_view text(std::string_view key) const { return trace.strings[text_id(key)]; }
};

/// The value up to `last` that is called `name`, or else the first.
template <typename Enum>
Enum named(std::string_view name, Enum last) {
  for (auto value = static_cast<int>(last); value > 0; --value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  return Enum{};
}

/// Rows by the numbers that they had in the exported trace.
template <typename Row>
class Renumbering {
 public:
  Id<Row>& slot(int64_t old_number) { return ids_[old_number]; }
  Id<Row> operator[](MaybeInt old_number) const {
    const auto found = old_number ? ids_.find(*old_number) : ids_.end();
    return found == ids_.end() ? Id<Row>() : found->second;
  }

 private:
  std::map<int64_t, Id<Row>> ids_;
};

}  // namespace weft::own_export
