#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "trace/values.h"

namespace weft {

/// In the order in which two traces of one boot prefer to meet.
enum class SystemClock : uint8_t { kBoottime, kMonotonic, kMonotonicRaw, kRealtime };
inline constexpr std::array kSystemClocks = {SystemClock::kBoottime, SystemClock::kMonotonic,
                                             SystemClock::kMonotonicRaw, SystemClock::kRealtime};

/// How a trace's times relate to its machine's clocks, as far as its file says. Traces are aligned
/// by this.
struct TimeBase {
  /// What each clock reads, in nanoseconds, when the trace's time is 0.
  std::array<MaybeInt, kSystemClocks.size()> at_zero;
  std::string boot_id;

  MaybeInt& operator[](SystemClock clock) { return at_zero[static_cast<size_t>(clock)]; }
  MaybeInt operator[](SystemClock clock) const { return at_zero[static_cast<size_t>(clock)]; }
};

}  // namespace weft
