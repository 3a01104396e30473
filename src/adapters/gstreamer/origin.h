// Begins the frames of one pad, and works out when each began.
#pragma once

#include "adapters/gstreamer/element.h"

namespace weft::gstreamer {

/// What a thread did outside any element's call, before it pushed a buffer.
struct RunUp {
  /// When its last push returned; 0 if it is in another element's call.
  Ns free_since = 0;
  /// When it began to wait for the clock after that; 0 if it did not.
  Ns waited_from = 0;
  Ns waited_until = 0;
  /// The latest time for which it has ever waited, also in a sink.
  Ns released = 0;
};

class Origin {
 public:
  struct Push {
    GstPad* pad;
    Element& element;
    const Settings& settings;
    const RunUp& run_up;
    /// Of the pad's frame rate; 0 if it has none.
    Ns period;
    Ns now;
  };

  Cargo begin_frame(const Marks& marks, const Push& push);
  /// A new segment begins, and no frame can have begun before it.
  void restart(Ns now) { earliest_ = now; }

 private:
  Ns begin_of(const Marks& marks, const Push& push, Ns stamped, Ns period, Ns latency);
  Ns capture_time(const Push& push, Ns stamped, Ns period);

  uint64_t frames_ = 0;
  Ns earliest_ = 0;
  Ns last_running_time_ = kNoTime;

  /// The least age at which the device delivered a buffer, in this round of them and in the last.
  Ns least_ages_[2] = {INT64_MAX, INT64_MAX};
  uint64_t fresh_buffers_ = 0;
  /// As much of that as a device may really take.
  Ns device_delay_ = 0;
};

}  // namespace weft::gstreamer
