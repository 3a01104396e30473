#include "capture/deadlines/deadline_trigger.h"

#include <utility>

#include "config/capture_config.h"
#include "format/control.h"

namespace weft {
namespace {

/// Most programs are in their loop by then, and the user is still watching.
constexpr Duration kStartUp = 10 * kSecond;

}  // namespace

DeadlineTrigger::DeadlineTrigger(const CaptureConfig& config,
                                 std::function<void(const std::string&)> tell)
    : tell_(std::move(tell)),
      tell_at_(config.triggers.deadline ? now() + kStartUp : kMaxTimestamp),
      has_option_(config.deadline.has_value()),
      has_marked_frames_(!config.system.frame_functions.empty()),
      has_deadlines_(has_option_ && has_marked_frames_) {}

void DeadlineTrigger::hear(const format::Control& program) {
  const uint32_t seen = format::load<format::kRelaxed>(program.frames_seen);
  has_marked_frames_ |= (seen & format::kSomeFrame) != 0;
  has_deadlines_ |= (seen & format::kSomeDeadline) != 0;
}

void DeadlineTrigger::check(Timestamp time) {
  if (time >= tell_at_) finish();
}

void DeadlineTrigger::finish() {
  if (std::exchange(tell_at_, kMaxTimestamp) == kMaxTimestamp || has_deadlines_) return;
  tell_(has_option_
            ? "--trigger deadline has had nothing to watch so far: no frames, and no thread "
              "of a command, or of -p PID, that wakes regularly; --per FUNCTION makes frames"
            : "--trigger deadline has had nothing to watch so far: no stream has a "
              "deadline; give one, as in --deadline 33ms");
}

}  // namespace weft
