#include "adapters/gstreamer/origin.h"

namespace weft::gstreamer {
namespace {

/// Sound comes in short buffers, of which the device holds several.
constexpr Ns kLeastPeriodOfSound = 40 * kMillisecond;
constexpr uint64_t kBuffersOfARound = 64;

/// The trace time at which the pipeline's clock shows a buffer's running time; 0 if unknown.
Ns stamped_time(GstPad* pad, const Marks& marks) {
  auto* element = reinterpret_cast<GstElement*>(GST_OBJECT_PARENT(pad));
  if (marks.running_time == kNoTime || element == nullptr) return 0;
  const Ref<GstClock> clock(gst_element_get_clock(element));
  if (!clock) return 0;
  const GstClockTime stamp = gst_element_get_base_time(element) + marks.running_time;
  const GstClockTime age = gst_clock_get_time(clock.get()) - stamp;
  return static_cast<Ns>(weft_now_ns() - age);
}

}  // namespace

Cargo Origin::begin_frame(const Marks& marks, const Push& push) {
  const Settings& settings = push.settings;
  const std::shared_ptr<Stream> stream = push.element.stream_of(push.pad, settings.is_live);
  const Ns period = push.period != 0 ? push.period : marks.duration;
  const bool needs_stamp = settings.stamps_captures ? push.run_up.waited_from == 0
                                                    : stream->is_paced && push.element.is_playing();
  const Ns stamped = needs_stamp ? stamped_time(push.pad, marks) : 0;
  const Ns begin = begin_of(marks, push, stamped, period, stream->latency);
  earliest_ = std::clamp(begin, std::min(earliest_, push.now), push.now);
  last_running_time_ = marks.running_time;

  const auto frame = std::make_shared<Frame>(stream, Frame::Start{frames_++, earliest_, stamped});
  Cargo cargo{std::make_shared<const FrameList>(1, frame)};
  if (settings.is_live && period != 0) {
    cargo.allowance.period = push.period != 0 ? period : std::max(period, kLeastPeriodOfSound);
    cargo.allowance.kept = device_delay_ / kMillisecond * kMillisecond;
  }
  return cargo;
}

Ns Origin::begin_of(const Marks& marks, const Push& push, Ns stamped, Ns period, Ns latency) {
  const RunUp& run_up = push.run_up;
  // The time for which a sink kept the thread waiting for the clock is no part of the next frame.
  if (run_up.waited_from != 0) return run_up.released;
  if (push.settings.stamps_captures)
    return stamped != 0 ? std::max(capture_time(push, stamped, period), run_up.released) : push.now;

  const bool waits_for_data = push.settings.is_live || run_up.free_since == 0 ||
                              push.element.traits().role == Role::kAppSource;
  const Ns begin = waits_for_data ? push.now : run_up.free_since;
  if (stamped == 0 || latency == kNoTime || marks.running_time <= last_running_time_) return begin;
  // It should have begun by the time that the sink was to show the one before.
  return std::min(begin, std::max(stamped + latency - period, push.element.playing_since()));
}

/// Timestamps may be offset from the clock, or drift. The buffers for which the source had to wait
/// tell by how much, since they were not left lying in the device.
Ns Origin::capture_time(const Push& push, Ns stamped, Ns period) {
  const Ns age = push.now - stamped;
  if (fresh_buffers_ == 0 || push.now - push.run_up.free_since > period / 4) {
    Ns& least = least_ages_[fresh_buffers_ / kBuffersOfARound % 2];
    least = fresh_buffers_++ % kBuffersOfARound == 0 ? age : std::min(least, age);
  }
  const Ns least_age = std::min(least_ages_[0], least_ages_[1]);
  device_delay_ = std::clamp<Ns>(least_age, 0, 2 * period);
  return stamped + least_age - device_delay_;
}

}  // namespace weft::gstreamer
