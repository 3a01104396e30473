#pragma once

#include <weft/weft.h>

#include <cstdint>

namespace weft::onnx {

/// One run of a session, as we saw it from outside.
struct Run {
  weft_frame frame{};
  /// Whom its operators work for: the frame of the caller's frame scope, or else `frame`.
  weft_frame owner{};
  /// The thread on which the runtime ran it.
  uint32_t tid = 0;
  bool is_async = false;
  bool is_recorded = false;
  bool succeeded = false;
  /// In trace time.
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  /// The profile is on CLOCK_REALTIME. That ticks as trace time does, but may be set at any time,
  /// so each run measures how far ahead it is.
  int64_t wall_lead_ns = 0;

  int64_t wall_begin_ns() const { return begin_ns + wall_lead_ns; }
  int64_t wall_end_ns() const { return end_ns + wall_lead_ns; }
};

}  // namespace weft::onnx
