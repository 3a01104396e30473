// What one trace shows of each slice, task and stream, before any statistics.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace weft::diff {

enum class Subject : uint8_t { kSlice, kTask, kStream };

/// What makes a piece the same in two traces. The text is borrowed from the trace.
struct PieceKey {
  Subject subject{};
  std::string_view name;
  std::string_view category;
  std::optional<std::string_view> stream;

  auto operator<=>(const PieceKey&) const = default;
};

/// Nanoseconds; negative where unknown. Floats, since there is one for every slice of the trace.
struct Instance {
  FrameId frame;
  float self = 0;
  float total = 0;
  float wait_to_run = -1;     // runnable, or a task's queue
  float other_wait = -1;      // blocked, or a task's completion
  float total_runnable = -1;  // of any traced thread, from its begin to its end
};

struct Piece {
  uint64_t count = 0;
  /// In order of time, or of frame if they have one. Without any that a loss or the end cut.
  std::vector<Instance> instances;
  double asleep_ns = 0;
  double submits = 0;  // of tasks, in its self time
  bool on_engine = false;
  bool between_frames = false;  // outside frames, on a thread that works for some
};

struct Observations {
  std::map<PieceKey, Piece> pieces;
  /// The short gaps between one event and the next, which hold little but Weft's own code.
  std::vector<double> gaps;
  Duration length = 0;
};

Observations observe(const Trace& trace, bool use_scheduler);

}  // namespace weft::diff
