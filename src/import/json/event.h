#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "trace/values.h"

namespace weft::json {

/// So many bytes may be read from the start of any text of an event, unless it is empty.
constexpr size_t kTextPadding = 56;

/// A value that holds no other, with the path to it: `a.b[0].c`.
struct Leaf {
  std::string_view path;
  std::string_view text;
  bool is_quoted = false;
  /// If it is finite, and not quoted; else none.
  ArgValue number = StringId();
};

/// For the few characters of an id, this is quicker than a call of memcmp.
inline bool is_same_short_text(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i] != right[i]) return false;
  }
  return true;
}

/// Only `id2` says whether an id is of its process or of the whole trace.
enum class IdReach : uint8_t { kUnstated, kLocal, kGlobal };

/// The members of one event, most as text, since writers quote numbers as they please. One that is
/// missing or null is empty.
struct Event {
  uint64_t offset = 0;
  // In nanoseconds. Unknown if it is no number.
  MaybeInt ts;
  MaybeInt dur = 0;
  bool has_dur = false;
  IdReach id_reach{};
  std::span<const Leaf> args;
  std::string_view phase;
  std::string_view pid;
  std::string_view tid;
  std::string_view bind_id;
  std::string_view name;
  std::string_view category;
  std::string_view id;
  std::string_view id_scope;
  std::string_view instant_scope;
  std::string_view binding_point;
  std::string_view flow_in;
  std::string_view flow_out;
};

}  // namespace weft::json
