#include "adapters/gstreamer/call.h"

namespace weft::gstreamer {
namespace {

/// A longer max-lateness means that the sink should hardly ever drop, not that it is in no hurry.
constexpr Ns kMostLateness = 1000 * kMillisecond;

Ns duration_of(const Call& call) {
  return call.parcels.empty() ? 0 : call.parcels.front().marks.duration;
}

/// A frame has at least its own duration, since old releases allow no time for the work on it.
Ns due_by_clock(const Call& call, const Frame& frame) {
  return std::max(call.target, frame.begin() + duration_of(call)) +
         std::clamp<Ns>(call.settings().max_lateness, 0, kMostLateness);
}

}  // namespace

// A frame ends as its sink begins to wait, which is when GStreamer judges whether it is late.
void Call::notice_wait(Ns from, Ns until) {
  target = until;
  if (!element->traits().is_sink()) return;
  if (arrived == 0) arrived = from;
  const Ns duration = duration_of(*this);
  const Ns max_lateness = settings().max_lateness;
  is_too_late = max_lateness >= 0 && duration != 0 && from - target - duration > max_lateness;
  for (const auto& frame : cargo.frames())
    frame->arrive({arrived, due_by_clock(*this, *frame), target});
}

void Call::deliver(bool is_ok, Ns now) const {
  if (is_ok && is_too_late && !settings().reports_drops) element->drop(cargo, "late");
  const bool has_deadline = element->traits().role != Role::kAudioSink;
  const Ns duration = duration_of(*this);
  for (const auto& frame : cargo.frames()) {
    if (target == 0 && (is_ok || arrived != 0))
      frame->arrive({arrived != 0 ? arrived : now, has_deadline ? cargo.allowance.due(*frame) : 0});
    if (target == 0 || !is_ok || duration == 0) continue;
    // But a frame is late too if the sink is not done with it by the time that the next is due.
    if (const Ns due = due_by_clock(*this, *frame); now > due + duration)
      frame->arrive({now, due, target});
  }
}

}  // namespace weft::gstreamer
