#pragma once

#include <string>

#include "base/child_process.h"

namespace weft {

class Capture;

/// Returns whether the signal was a trigger of the capture, which may be null.
bool take_trigger(Capture* capture, const HeldSignals::Received& signal);

/// Whether a program that this signal has ended was not asked to end.
bool is_crash(int fatal_signal);

/// The command, and the signals that concern it.
class Supervisor {
 public:
  Supervisor(const HeldSignals& signals, ChildProcess& child) : signals_(signals), child_(child) {}

  /// Returns early when the command ends or a signal comes.
  void wait(Duration timeout, Capture* capture);
  /// A command that ignores one request to stop does not hold us beyond the next.
  int wait_for_exit();

  int interrupts() const { return interrupts_; }
  /// The command's, or that of the signal that we gave up at.
  int status() const { return child_.exit_status().value_or(128 + last_signal_); }
  bool has_crashed() const { return interrupts_ == 0 && is_crash(child_.fatal_signal()); }
  /// What to call the command once it has ended: `typed`, unless it became another program.
  std::string name_at_end(const std::string& typed) const;

 private:
  void note_last_state();

  const HeldSignals& signals_;
  ChildProcess& child_;
  int interrupts_ = 0;
  int last_signal_ = 0;
  /// The text of its /proc/PID/stat, as a zombie.
  std::string last_state_;
};

}  // namespace weft
