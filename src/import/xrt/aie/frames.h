// The frames of one trace unit's stream, which say in which cycles its slots were high.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft::xrt::aie {

/// A reading of the tile's timer.
using Cycle = int64_t;

/// A slot was high from `begin` until before `end`.
struct Pulse {
  Cycle begin = 0;
  Cycle end = 0;
  /// Above 1, so many evenly spaced pulses were folded into this one.
  uint16_t count = 1;
  uint8_t slot = 0;
  bool incomplete = false;
};

/// Slots were high at an address, `count` times in a row. There is no time.
struct Visit {
  uint8_t slots = 0;
  uint16_t address = 0;
  int64_t count = 1;
};

/// From one start frame to the next. It has either pulses or visits.
struct Segment {
  enum class Mode : uint8_t { kTime, kAddress, kExecution };

  Mode mode{};
  Cycle start = 0;
  Cycle end = 0;
  std::vector<Pulse> pulses;
  std::vector<Visit> visits;
};

struct Decoded {
  std::vector<Segment> segments;
  int64_t event_frames = 0;
  int64_t repeat_frames = 0;
  int64_t sync_frames = 0;
  int64_t folded_repeats = 0;
  /// Of frames that are unknown, cut, or before any start.
  int64_t skipped_bytes = 0;
};

/// Two bytes can repeat a frame 1,023 times. Each pulse made so is taken from `repeat_budget`, and
/// once that is spent, repeats are folded.
Decoded decode_frames(std::span<const uint8_t> stream, int64_t& repeat_budget);

}  // namespace weft::xrt::aie
