#pragma once

#include <functional>
#include <string>

#include "base/units.h"

namespace weft {

struct CaptureConfig;
namespace format {
struct Control;
}

/// Knows which streams `--trigger deadline` can fire for, and tells the user if there is none.
class DeadlineTrigger {
 public:
  DeadlineTrigger(const CaptureConfig& config, std::function<void(const std::string&)> tell);

  void hear(const format::Control& program);
  /// A thread that wakes regularly is being held to the deadline.
  void note_regular_thread() { has_deadlines_ = true; }
  /// Then these are what explain takes as frames, and no thread's wake-ups are.
  bool has_marked_frames() const { return has_marked_frames_; }

  /// Programs have had their time to begin frames after a while, or when the recording is over.
  void check(Timestamp time);
  void finish();

 private:
  std::function<void(const std::string&)> tell_;
  Timestamp tell_at_;
  bool has_option_;
  bool has_marked_frames_;
  bool has_deadlines_;
};

}  // namespace weft
