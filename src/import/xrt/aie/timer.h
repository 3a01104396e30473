#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/xrt/aie/frames.h"
#include "trace/builder.h"
#include "trace/clock_fit.h"

namespace weft::xrt::aie {

constexpr std::string_view kTimestampsMagic = "AMD AIE DATA";

/// The timer that all tiles of an array share, against the host's time.
class Timer {
 public:
  /// With no readings: a cycle is a nanosecond, and cycle 0 is time 0.
  Timer() = default;
  /// From aie_event_timestamps.bin, or the CSV that came before it.
  static Timer read(const std::string& path, TraceBuilder& builder);

  bool is_synchronised() const { return fit_.has_value(); }
  double megahertz() const { return megahertz_; }
  /// Of the hardware; 0 if unknown.
  int64_t generation() const { return generation_; }

  Timestamp time_of(Cycle cycle) const;
  /// Its row, with the error over those cycles.
  Clock describe(StringId name, std::optional<std::pair<Cycle, Cycle>> cycles) const;

 private:
  std::optional<ClockFit> fit_;
  Ticks first_reading_{};
  double megahertz_ = 1000;
  int64_t generation_ = 0;
};

}  // namespace weft::xrt::aie
