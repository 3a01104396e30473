#pragma once

#include <weft/weft.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "stage.h"

namespace what_if {

struct Frame {
  long number;
  weft_frame handle;
  Clock::time_point due;  ///< In a free-running stream, when it began.

  /// Runs a stage on the CPU, as a slice of this frame.
  void compute(const Stage& stage) const;
  /// Blocks for a stage's time, as a call to a driver or a remote service does. It is a slice too.
  void call(const Stage& stage) const;
};

/// Begins and ends frames, and times them by the program's own clock, apart from any recording.
class Stream {
 public:
  struct Plan {
    long frames;
    double period_ms = 0;  ///< 0 for a free-running stream.
    double deadline_ms;
  };

  Stream(const char* name, const Plan& plan);

  /// Begins frames, each no sooner than it is due, and hands them to `take` until all have begun.
  /// Several threads may do so at once.
  void produce(const std::function<void(const Frame&)>& take);
  void end(const Frame& frame);

  /// The measured figures as JSON, under the keys of `weft explain`. Every frame must have ended.
  std::string figures() const;

 private:
  Plan plan_;
  weft_stream handle_;
  std::atomic<long> next_ = 0;
  std::vector<Clock::duration> times_;
  std::vector<Clock::time_point> ends_;
};

}  // namespace what_if
