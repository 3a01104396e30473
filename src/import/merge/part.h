#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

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
