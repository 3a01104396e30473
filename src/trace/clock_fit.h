#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"

namespace weft {

/// A reading of a counter, which is no trace time.
enum class Ticks : uint64_t {};

/// The counter showed `ticks` at some moment between `before` and `after`.
struct ClockSync {
  Ticks ticks{};
  Timestamp before;
  Timestamp after;
};

struct CounterSpec {
  /// Zero if unknown.
  uint64_t ticks_per_second = 0;
  unsigned bits = 64;
};

/// Weft's own recordings count from a boot, so their times are kept between these, whatever a
/// file says.
constexpr Timestamp kEarliestRecorded(-kMaxDuration);
constexpr Timestamp kLatestRecorded(kMaxDuration);

/// Maps a counter's ticks to trace time. Fitted from the narrowest sync brackets, since a wide
/// bracket only says that the host was interrupted. It is one straight line if that passes through
/// them all, and bends where it must, as when NTP steers the host's clock. It never runs backwards.
class ClockFit {
 public:
  /// There must be at least one sync.
  static ClockFit from_syncs(std::vector<ClockSync> syncs, CounterSpec counter);

  /// The full reading of a narrow counter that showed `ticks` within half a wrap of `near`.
  Ticks unwrap(Ticks ticks, Timestamp near) const;
  /// The full reading of a narrow counter that showed `ticks` less than a wrap before `later`.
  Ticks unwrap_before(Ticks ticks, Ticks later) const;

  /// One straight piece of the fit. Who has many readings in a row keeps it while it holds.
  struct Line {
    Ticks ticks;
    Timestamp time;
    double ns_per_tick;
    /// In ticks, to the next line.
    uint64_t length = 0;

    bool holds_at(Ticks reading) const {
      return static_cast<uint64_t>(reading) - static_cast<uint64_t>(ticks) < length;
    }
    Timestamp to_trace_time(Ticks reading) const {
      constexpr auto kLimit = static_cast<double>(kMaxDuration);
      const double offset = std::clamp(distance(ticks, reading) * ns_per_tick, -kLimit, kLimit);
      return std::clamp(time + static_cast<Duration>(offset), kEarliestRecorded, kLatestRecorded);
    }
  };

  Line line_at(Ticks ticks) const {
    const auto next = std::upper_bound(
        knots_.begin() + 1, knots_.end(), ticks,
        [](Ticks value, const Knot& other) { return distance(other.ticks, value) < 0; });
    const Knot& knot = *std::prev(next);
    return {knot.ticks, knot.time, knot.ns_per_tick,
            next == knots_.end()
                ? uint64_t{INT64_MAX}
                : static_cast<uint64_t>(next->ticks) - static_cast<uint64_t>(knot.ticks)};
  }
  Timestamp to_trace_time(Ticks ticks) const { return line_at(ticks).to_trace_time(ticks); }

  /// How far to_trace_time can be from the truth there. It grows outside the syncs. Unknown if
  /// neither they nor the counter's spec give a rate.
  std::optional<Duration> error_at(Ticks ticks) const;
  /// How much faster than its spec the counter ran, if the syncs can tell.
  std::optional<double> drift_ppm() const { return drift_ppm_; }
  /// Syncs that could not be true.
  size_t rejected_syncs() const { return rejected_; }

 private:
  struct Knot {
    Ticks ticks;
    Timestamp time;
    double ns_per_tick;  // until the next knot
  };

  static double distance(Ticks from, Ticks to) {
    return static_cast<double>(
        static_cast<int64_t>(static_cast<uint64_t>(to) - static_cast<uint64_t>(from)));
  }

  Ticks nearest_reading(Ticks ticks, Ticks base, double ticks_after_base) const;
  void unwrap_syncs(std::vector<ClockSync>& syncs, double ns_per_tick) const;
  bool fit_nominal_line(std::span<const ClockSync> syncs, double ns_per_tick);
  void fit_between(std::span<const ClockSync> syncs, int splits_left);

  /// Between two syncs, a line is no further from the truth than it is at one of them.
  struct Bound {
    Ticks first;
    Ticks last;
    double error;
  };

  std::vector<Knot> knots_;
  std::optional<Bound> nominal_bound_;
  uint64_t mask_ = UINT64_MAX;
  double mean_ns_per_tick_ = 1;
  double error_ = 0;
  /// Nanoseconds per nanosecond outside the knots; negative if unknown.
  double rate_error_ = 0;
  std::optional<double> drift_ppm_;
  size_t rejected_ = 0;
};

}  // namespace weft
