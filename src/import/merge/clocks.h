// What the time bases of two traces say about each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/units.h"
#include "trace/time_base.h"

namespace weft::merge {

enum class Boot : uint8_t { kUnknown, kSame, kDifferent };

/// By boot id; or else by when the wall clock says that each machine started.
Boot compare_boots(const TimeBase& left, const TimeBase& right);

struct SharedClock {
  std::string_view name;
  /// Takes a time of `from` to the same moment in `to`.
  Duration shift = 0;
  bool is_wall = false;
};

/// Across boots, only the wall clock can be one.
std::optional<SharedClock> find_shared_clock(const TimeBase& from, const TimeBase& to);

}  // namespace weft::merge
