#pragma once

#include <weft/weft.h>

#include <cstdint>

/// The name of every slice whose time the adapter adds, so that a diagnosis sums them up as ours.
#define WEFT_ONNX_OWN_SLICE "weft profiling"

namespace weft::onnx {

constexpr int64_t kMicrosecond = 1000;
constexpr int64_t kMillisecond = 1000 * kMicrosecond;

inline int64_t now_ns() { return static_cast<int64_t>(weft_now_ns()); }

/// One run of a session, as we saw it from outside.
struct Run {
  weft_frame frame{};
  /// Whom its operators work for: the frame of the caller's frame scope, or else `frame`.
  weft_frame owner{};
  /// The thread on which the runtime ran it. Only a profile tells, or needs to know.
  uint32_t tid = 0;
  bool is_async = false;
  /// False if it is not recorded, or the user has switched operators off.
  bool wants_operators = false;
  /// It began before its session's profile ended.
  bool is_in_profile = false;
  bool succeeded = false;
  /// In trace time.
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  /// If it is asynchronous: its thread was still busy with another run until then.
  int64_t queued_until_ns = 0;
  /// A session's profile is on CLOCK_REALTIME. That ticks as trace time does, but may be set at any
  /// time, so each run measures how far ahead it is.
  int64_t wall_lead_ns = 0;

  int64_t wall_begin_ns() const { return begin_ns + wall_lead_ns; }
  int64_t wall_end_ns() const { return end_ns + wall_lead_ns; }
};

}  // namespace weft::onnx
