#include "capture/record_command.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <optional>

#include "base/child_process.h"
#include "capture/capture.h"

namespace weft {
namespace {

/// How long a command may take to shut down after Ctrl-C, or its children after it, on the record.
constexpr Duration kGrace = 2 * kSecond;

/// The command, and the signals that concern it.
class Supervisor {
 public:
  Supervisor(const HeldSignals& signals, ChildProcess& child) : signals_(signals), child_(child) {}

  /// Returns early when the command ends or a signal comes.
  void wait(Duration timeout) {
    const auto signal = signals_.wait(timeout);
    if (!signal) return;
    if (!signal->from_terminal) child_.send(signal->number);
    ++interrupts_;
    last_signal_ = signal->number;
  }

  int interrupts() const { return interrupts_; }

  /// A command that ignores one request to stop does not hold us beyond the next.
  int wait_for_exit() {
    const int limit = std::max(interrupts_, 1) + 1;
    while (!child_.exit_status() && interrupts_ < limit) wait(kSecond);
    return child_.exit_status().value_or(128 + last_signal_);
  }

 private:
  const HeldSignals& signals_;
  ChildProcess& child_;
  int interrupts_ = 0;
  int last_signal_ = 0;
};

/// Each traced process takes one descriptor of ours. The command keeps the limit that it had.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void record_until_done(Capture& capture, Duration duration, ChildProcess& child,
                       Supervisor& supervisor) {
  Duration stop_at = duration;
  while (child.has_survivors() && supervisor.interrupts() < 2) {
    const Duration pause = capture.poll();
    if (child.exit_status() || supervisor.interrupts() > 0) {
      stop_at = std::min(stop_at, capture.age() + kGrace);
    }
    const Duration left = stop_at - capture.age();
    if (left <= 0) break;
    supervisor.wait(std::min(pause, left));
  }
  capture.report().command_failed = child.exit_status().value_or(0) != 0;
  capture.report().left_survivors = child.exit_status() && child.has_survivors();
}

}  // namespace

int record_command(
    const CaptureConfig& config, const std::vector<std::string>& command, OutputFile& output,
    const std::function<void(const CaptureReport&, const std::vector<std::string>&)>& complete) {
  const HeldSignals signals;
  std::optional<Capture> capture(std::in_place, config, output.file());
  ChildProcess child(command, capture->variables(), signals);
  Supervisor supervisor(signals, child);
  allow_many_descriptors();

  bool failed = false;
  try {
    record_until_done(*capture, config.duration.value_or(INT64_MAX), child, supervisor);
    capture->finish();
    const CaptureReport report = capture->report();
    const std::vector<std::string> problems = capture->problems();
    capture.reset();
    complete(report, problems);
  } catch (const std::exception& error) {
    capture.reset();
    output.keep_partial();
    warn(fmt::format("{}; what was recorded until then is in {}", error.what(),
                     output.partial_path()));
    failed = true;
  }
  const int status = supervisor.wait_for_exit();
  return failed ? kCaptureFailed : status;
}

}  // namespace weft
