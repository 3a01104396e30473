// What the readers of other tracers' files refuse. docs/import.md states these for users.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/units.h"

namespace weft::limits {

/// Of values within an event's arguments, and of tracks within tracks.
constexpr size_t kNesting = 128;
constexpr size_t kStringBytes = 16 * kMiB;
/// Of a nested argument's whole path, which each value below it repeats.
constexpr size_t kKeyBytes = 4 * kKiB;
/// Of all the keys of one event, and so a limit to their number too.
constexpr size_t kAllKeysBytes = 8 * kMiB;
/// Of one event or packet.
constexpr size_t kEventBytes = 64 * kMiB;

/// Compressed data may grow to the sum of this and `kExpansion` times its size.
constexpr uint64_t kFreeExpansionBytes = 256 * kMiB;
constexpr uint64_t kExpansion = 500;

/// Times lie strictly between this and its negative, so that no sum or difference overflows.
constexpr Duration kTime = kMaxTimestamp.ns();

constexpr bool is_valid_time(Duration ns) { return ns > -kTime && ns < kTime; }
constexpr bool is_valid_time(Timestamp ts) { return is_valid_time(ts.ns()); }

}  // namespace weft::limits
