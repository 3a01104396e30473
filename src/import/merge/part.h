#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/clock_uses.h"
#include "trace/trace.h"

namespace weft::merge {

/// One of several traces that are to share a timeline.
struct Part {
  std::string name;  // its first path
  Trace trace;
  /// The value of --align for it.
  std::optional<std::string> wish;
  bool has_events = true;
  /// To be added to its times.
  Duration shift = 0;
  /// The position of the part that it was aligned with, directly or through others; else its own.
  size_t anchor = 0;

  /// By how much `shift` may be wrong, against the part that it lines up with best.
  MaybeInt error = 0;
  /// What would make that less.
  std::string advice;
  /// The positions of the parts whose errors its times have, in order: its own, unless that is 0,
  /// and those of the part that it lines up with best.
  std::vector<size_t> errors_from;
  /// Of the clocks in its own trace.
  std::vector<ClockUse> clock_uses;

  Timestamp start() const { return trace.start + shift; }
  Timestamp end() const { return trace.end + shift; }
  bool overlaps(const Part& other) const {
    return start() <= other.end() && other.start() <= end();
  }
};

/// The last component, also of a folder's path that ends in a slash.
inline std::string last_name_of(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace weft::merge
