#include "capture/record_command.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>

#include "base/processes.h"
#include "capture/adapters.h"
#include "capture/programs/user_folders.h"
#include "capture/recovery.h"
#include "capture/supervisor.h"

namespace weft {
namespace {

/// How long a command may take to shut down after Ctrl-C, or its children after it, on the record.
constexpr Duration kGrace = 2 * kSecond;

/// Each traced process takes descriptors of ours. A command keeps the limit that it had.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void note_crash(Capture& capture, const std::string& name, int signal) {
  if (capture.config().triggers.crash)
    capture.trigger(fmt::format("{} crashed: {}", name, strsignal(signal)));
}

std::string describe_end(const CaptureConfig& config) {
  return config.duration ? "for " + format_duration(*config.duration) : "Ctrl-C ends it";
}

int status_after_telling(const Conclusion& conclusion) {
  for (const std::string& line : conclusion.lines) warn(line);
  return conclusion.succeeded ? 0 : kCaptureFailed;
}

void follow_command(Capture& capture, const std::string& name, ChildProcess& child,
                    Supervisor& supervisor) {
  std::optional<Timestamp> last_chance;
  for (bool ended = false;;) {
    if (!ended && child.exit_status()) {
      ended = true;
      if (supervisor.has_crashed())
        note_crash(capture, supervisor.name_at_end(name), child.fatal_signal());
    }
    if (!last_chance && (ended || supervisor.interrupts() > 0)) last_chance = now() + kGrace;
    if (!child.has_survivors() || supervisor.interrupts() >= 2 ||
        now() >= last_chance.value_or(kMaxTimestamp))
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
    capture.give_way_from_now();
    record();
    capture.finish();
    return {!capture.report().switch_is_stuck, deliver(capture)};
  } catch (const std::exception& error) {
    return {false, {error.what() + capture.abandon()}};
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
  capture->folder()->beacon().light_in(0);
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

int record_system(Capture& capture, const HeldSignals& signals, const Deliver& deliver) {
  const CaptureConfig& config = capture.config();
  const size_t devices = config.devices.addresses.size();
  capture.poll();
  warn(fmt::format("recording the system, {}and {} programs that have WEFT_SYSTEM=1 ({} now); {}",
                   devices == 0 ? "" : format_count(devices, "device") + ", ",
                   geteuid() == 0 ? "all" : "your", capture.report().processes,
                   describe_end(config)));
  return status_after_telling(record_until(capture, signals, [] { return false; }, deliver));
}

int record_running(Capture& capture, const RunningProgram& program, const HeldSignals& signals,
                   const Deliver& deliver) {
  allow_many_descriptors();
  capture.poll();
  const std::vector<pid_t> family = capture.living_subjects();
  for (const std::string& line : describe_unreachable_events(family, capture.config().adapters))
    warn(line);
  warn(fmt::format("recording {} (pid {}){}; {}", program.name(), program.pid(),
                   family.size() > 1 ? " and " + format_count(family.size() - 1, "descendant") : "",
                   describe_end(capture.config())));

  std::optional<Timestamp> last_chance;
  const auto is_done = [&] {
    if (!last_chance && program.has_ended()) {
      last_chance = now() + kGrace;
      if (const int signal = program.fatal_signal(); is_crash(signal))
        note_crash(capture, program.name(), signal);
      warn(fmt::format("{} has ended", program.name()));
    }
    if (!last_chance) return false;
    const bool has_survivors = std::ranges::any_of(capture.living_subjects(), process_is_running);
    return !has_survivors || now() >= *last_chance;
  };
  return status_after_telling(record_until(capture, signals, is_done, deliver));
}

CapturePlan plan_for(const std::vector<std::string>& command,
                     const std::optional<RunningProgram>& program) {
  if (program) return {.subject = CapturePlan::kRunning, .tell = warn, .attached = program->pid()};
  return {.subject = command.empty() ? CapturePlan::kSystem : CapturePlan::kCommand,
          .tell = warn,
          .command = command};
}

Ledger claim_output(const std::string& output) {
  std::error_code missing;
  if (std::filesystem::is_other(output, missing)) return Ledger::create();
  const std::string name = Ledger::name_for(output);
  if (auto ledger = Ledger::create(name)) return std::move(*ledger);
  const auto other = Ledger::peek(name, Ledger::kPid);
  if (!other) return Ledger::create();
  throw Error(
      fmt::format("process {} is recording to {} already; choose another with -o", *other, output));
}

}  // namespace weft
