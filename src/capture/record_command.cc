#include "capture/record_command.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "capture/adapters.h"
#include "capture/programs/user_folders.h"
#include "capture/recovery.h"

namespace weft {
namespace {

/// How long a command may take to shut down after Ctrl-C, or its children after it, on the record.
constexpr Duration kGrace = 2 * kSecond;

/// Returns whether the signal was a trigger.
bool take_trigger(Capture* capture, const HeldSignals::Received& signal) {
  if (capture == nullptr || signal.asks_to_stop() || !capture->config().triggers.signal)
    return false;
  capture->trigger(fmt::format("SIG{} came", sigabbrev_np(signal.number)));
  return true;
}

/// The command, and the signals that concern it.
class Supervisor {
 public:
  Supervisor(const HeldSignals& signals, ChildProcess& child) : signals_(signals), child_(child) {}

  /// Returns early when the command ends or a signal comes.
  void wait(Duration timeout, Capture* capture) {
    const auto signal = signals_.wait(timeout);
    child_.collect_ended();
    if (!signal || take_trigger(capture, *signal)) return;
    if (!signal->from_terminal) child_.send(signal->number);
    if (!signal->asks_to_stop()) return;
    if (capture != nullptr) capture->expect_ends();
    ++interrupts_;
    last_signal_ = signal->number;
  }

  int interrupts() const { return interrupts_; }

  bool has_crashed() const {
    const int signal = child_.fatal_signal();
    return interrupts_ == 0 && signal != 0 && signal != SIGINT && signal != SIGTERM &&
           signal != SIGHUP && signal != SIGPIPE;
  }

  /// A command that ignores one request to stop does not hold us beyond the next.
  int wait_for_exit() {
    const int limit = std::max(interrupts_, 1) + 1;
    while (!child_.exit_status() && interrupts_ < limit) wait(kSecond, nullptr);
    return child_.exit_status().value_or(128 + last_signal_);
  }

 private:
  const HeldSignals& signals_;
  ChildProcess& child_;
  int interrupts_ = 0;
  int last_signal_ = 0;
};

/// Each traced process takes descriptors of ours. A command keeps the limit that it had.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void follow_command(Capture& capture, const std::string& name, ChildProcess& child,
                    Supervisor& supervisor) {
  std::optional<Timestamp> last_chance;
  for (bool ended = false;;) {
    if (!ended && child.exit_status()) {
      ended = true;
      if (capture.config().triggers.crash && supervisor.has_crashed()) {
        capture.trigger(fmt::format("{} crashed: {}", name, strsignal(child.fatal_signal())));
      }
    }
    if (!last_chance && (ended || supervisor.interrupts() > 0)) last_chance = now() + kGrace;
    if (!child.has_survivors() || supervisor.interrupts() >= 2 ||
        now() >= last_chance.value_or(INT64_MAX))
      break;
    const Duration pause = capture.poll();
    if (capture.is_over()) break;
    supervisor.wait(pause, &capture);
  }
  child.collect_ended();
  capture.report().command_failed = child.exit_status().value_or(0) != 0;
  capture.report().left_survivors = child.exit_status() && child.has_survivors();
}

Conclusion conclude(Capture& capture, const std::function<void()>& record, const Deliver& deliver) {
  allow_many_descriptors();
  try {
    record();
    capture.finish();
    return {!capture.report().switch_is_stuck, deliver(capture)};
  } catch (const std::exception& error) {
    if (!capture.has_output()) return {false, {error.what()}};
    capture.output().keep_partial();
    return {false,
            {fmt::format("{}; what was recorded until then is in {}", error.what(),
                         capture.output().partial_path())}};
  }
}

}  // namespace

void prepare_to_record(const std::function<void(const std::string&)>& tell) {
  for (const std::string& line : recover()) tell(line);
  sweep_reusable_buffers();
  require_room_for_a_buffer();
}

int record_command(std::unique_ptr<Capture> capture, const std::vector<std::string>& command,
                   const HeldSignals& signals, const Deliver& deliver) {
  auto variables =
      capture->config().adapters ? adapter_variables() : std::map<std::string, std::string>();
  variables[format::kCaptureVariable] = capture->folder()->path();
  ChildProcess child(command, variables, signals);
  Supervisor supervisor(signals, child);
  const Conclusion conclusion = conclude(
      *capture,
      [&] {
        capture->watch_command(child.pid());
        follow_command(*capture, command.front(), child, supervisor);
      },
      deliver);
  capture.reset();
  for (const std::string& line : conclusion.lines) warn(line);
  const int status = supervisor.wait_for_exit();
  return conclusion.succeeded ? status : kCaptureFailed;
}

Conclusion record_until(Capture& capture, const HeldSignals& signals,
                        const std::function<bool()>& is_done, const Deliver& deliver) {
  const auto record = [&] {
    for (;;) {
      const Duration pause = capture.poll();
      if (capture.is_over() || is_done()) return;
      const auto signal = signals.wait(pause);
      if (signal && !take_trigger(&capture, *signal) && signal->asks_to_stop())
        return capture.expect_ends();
    }
  };
  return conclude(capture, record, deliver);
}

}  // namespace weft
