#include "capture/capture.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/processes.h"
#include "capture/devices/device_source.h"
#include "capture/programs/announcement.h"
#include "capture/programs/user_folders.h"
#include "capture/system/subject_source.h"

namespace weft {
namespace {

using namespace format;

constexpr Duration kShortestPause = kMillisecond / 2;
constexpr Duration kLongestPause = 50 * kMillisecond;
/// How long a recorder that gives way may be kept waiting. A program whose buffer fills ends that.
constexpr Duration kLongestWait = 50 * kMillisecond;
/// The event that stops a recording is written just after it has done so: we wait for that, and for
/// its scope to end, but keep little else of that time.
constexpr Duration kStopLinger = 200 * kMillisecond;
constexpr Duration kStopMargin = 2 * kMillisecond;
/// The reader's clock and the program's may differ by a little, and the first event must stay.
constexpr Duration kStartMargin = 2 * kMicrosecond;

/// While much is written, a writer of 1 GB/s must fill only a third of the buffer in a pause. In
/// quiet times, waking up is half of the recorder's cost, and it is enough that the buffer holds
/// what one thread can write, at 0.6 GB/s.
Duration pause_for(uint64_t buffer_bytes, bool quiet) {
  return static_cast<Duration>(quiet ? buffer_bytes * 3 / 2 : buffer_bytes / 3);
}

Timestamp clamp_time(uint64_t time_ns, Timestamp earliest) {
  return std::max(Timestamp(static_cast<int64_t>(std::min(time_ns, read_ticks(kTraceClock)))),
                  earliest);
}

Trigger trigger_for(const Request& request, const ProgramSource& program, Timestamp start) {
  const Timestamp time = clamp_time(request.time_ns, start);
  if (request.kind == Request::kTrigger) {
    const std::string reason(request.reason, strnlen(request.reason, sizeof request.reason));
    return {.time = time, .reason = reason.empty() ? "weft_trigger" : reason};
  }
  return {
      time, clamp_time(request.begun_ns, start),
      fmt::format("{} of {} missed its deadline by {}",
                  request.frame == Request::kUnknownFrame ? "a frame"
                                                          : fmt::format("frame {}", request.frame),
                  program.name(), format_duration(time - clamp_time(request.due_ns, {}))),
      request.kind == Request::kFurtherMiss};
}

bool is_watched_by_programs(const std::optional<Condition>& condition) {
  return condition && condition->kind != Condition::Kind::kTime;
}

class ClosedLobby final : public Lobby {
  bool has_reusable_buffers() const override { return false; }
  void announce(const Announcement& /*announcement*/) override {}
  void close() override {}
  Arrivals look() override { return {}; }
};

}  // namespace

Capture::Capture(CaptureConfig config, CapturePlan plan, Ledger ledger)
    : ledger_(std::move(ledger)),
      config_(std::move(config)),
      plan_(std::move(plan)),
      announcement_(make_announcement(
          config_, plan_.subject == CapturePlan::kCaller || plan_.subject == CapturePlan::kBuffer
                       ? uint32_t{kAwaitAtExit}
                       : 0)),
      report_{.started = !config_.start_on, .is_of_system = plan_.subject == CapturePlan::kSystem},
      files_(plan_.destination == nullptr
                 ? std::make_unique<LocalFiles>(config_, plan_.recording_path, ledger_,
                                                plan_.wakes_programs())
                 : nullptr),
      recording_(config_, plan_.destination == nullptr ? *files_ : *plan_.destination, clock_,
                 ledger_, report_),
      switches_(config_.switches, ledger_),
      deadline_trigger_(config_, plan_.tell),
      system_(start_sources()),
      lobby_(open_lobby()),
      programs_(
          *lobby_, {announcement_, clock_, recording_, report_, plan_.wakes_programs()},
          [this] { return recording_.new_source(); }, plan_.tell,
          [this] {
            courtesy_.hurry();
            kill(getpid(), SIGURG);
          }),
      flight_(config_.triggers),
      ready_(now()),
      next_flush_(ready_ + config_.flush_period) {
  for (const std::string& path : config_.triggers.files) {
    const std::string folder = std::filesystem::absolute(path).parent_path();
    if (access(folder.c_str(), X_OK) != 0)
      plan_.tell(system_error("cannot watch " + path + " yet").what());
  }
  if (const CaptureFolder* programs_folder = folder()) {
    for (const auto& source : system_) source->meet_programs_in(programs_folder->path());
  }
  const Sync& first = clock_.first_sync();
  ledger_.note(Ledger::kFirstSync, fmt::format("{} {} {} {}", first.clock, first.ticks,
                                               first.before_ns, first.after_ns));
  if (config_.mode != BufferMode::kRing)
    ledger_.note(Ledger::kFlushPeriod, std::to_string(config_.flush_period));
}

std::vector<std::unique_ptr<SystemSource>> Capture::start_sources() {
  auto sources = start_devices();
  std::ranges::move(start_system(), std::back_inserter(sources));
  return sources;
}

std::vector<std::unique_ptr<SystemSource>> Capture::start_devices() {
  const DeviceContext context{clock_, report_,
                              [this](uint32_t /*source*/) {
                                return std::make_unique<SourceStream>(recording_,
                                                                      recording_.new_source());
                              },
                              plan_.tell};
  auto links = std::move(plan_.devices);
  std::ranges::move(link_devices(config_, announcement_, context), std::back_inserter(links));
  std::vector<std::unique_ptr<SystemSource>> sources;
  for (const auto& link : links) {
    ledger_.note(Ledger::kDevice, link->address().text());
    sources.push_back(start_device_source(link, config_, context));
  }
  return sources;
}

std::vector<std::unique_ptr<SystemSource>> Capture::start_system() {
  const std::string instance = fmt::format("weft-{}-{:x}", getpid(), now().ns());
  ledger_.note(Ledger::kInstance, instance);
  const SystemContext context{
      .wanted = config_.system,
      .launches_command = plan_.subject == CapturePlan::kCommand,
      .instance = instance,
      .open_stream =
          [this] {
            const uint32_t source = recording_.new_system_source();
            ledger_.note(Ledger::kSystemSource, std::to_string(source));
            return std::make_unique<SourceStream>(recording_, source);
          },
      .tell = plan_.tell,
      .count_overrun =
          [this](uint32_t cpu, uint64_t events, Timestamp begin, Timestamp end) {
            report_.kernel_overruns.add(fmt::format("in the kernel on CPU {}", cpu), events, begin,
                                        end);
          },
      .count_lost_stacks = [this](uint64_t stacks) { report_.lost_stacks += stacks; },
      .note_missing_calls = [this] { report_.lacks_calls = true; },
      .deadline = config_.deadline,
      .report_miss = config_.triggers.deadline
                         ? std::function([this](const Trigger& miss) { add_trigger(miss); })
                         : nullptr,
      .command = plan_.command,
      .attached = plan_.attached,
      .has_adapters = config_.adapters,
      .deadline_trigger = &deadline_trigger_};
  auto sources = start_system_sources(context);
  if (plan_.subject == CapturePlan::kRunning ||
      (!sources.empty() && (context.launches_command || context.attached))) {
    auto subjects = std::make_unique<SubjectSource>(context);
    subjects_ = subjects.get();
    sources.push_back(std::move(subjects));
  }
  return sources;
}

std::unique_ptr<Lobby> Capture::open_lobby() {
  switch (plan_.subject) {
    case CapturePlan::kSystem:
      return std::make_unique<SystemLobby>(announcement_, ledger_, plan_.tell);
    case CapturePlan::kRunning:
      return std::make_unique<AttachedLobby>(
          *plan_.attached, [this] { return living_subjects(); }, ledger_);
    case CapturePlan::kBuffer: return std::make_unique<SingleLobby>(plan_.buffer);
    case CapturePlan::kDevices: return std::make_unique<ClosedLobby>();
    default: return std::make_unique<CaptureFolder>(announcement_, ledger_);
  }
}

void Capture::watch_command(pid_t pid) {
  command_ = pid;
  watch_process(pid);
  strays_.emplace(config_.adapters);
}

void Capture::watch_process(pid_t pid) {
  for (const auto& source : system_) source->watch_process(pid);
}

std::vector<pid_t> Capture::living_subjects() {
  return subjects_ != nullptr ? subjects_->look() : std::vector<pid_t>();
}

/// A command's descendants need none of this, since they inherit what watches them.
void Capture::watch_new_subjects() {
  if (subjects_ == nullptr) return;
  for (const pid_t pid : subjects_->take_newcomers()) {
    if (plan_.attached) watch_process(pid);
  }
}

void Capture::give_way_from_now() {
  // A device's ring is small, and its clock is synced by how fast we answer.
  if (!config_.devices.addresses.empty()) return;
  courtesy_.begin();
  // The command's exec has woken us, often on the CPU on which it is about to begin its work.
  if (plan_.subject == CapturePlan::kCommand) sched_yield();
}

std::optional<Timestamp> Capture::start_time() const {
  if (report_.started || !config_.start_on || is_watched_by_programs(config_.start_on))
    return std::nullopt;
  return ready_ + static_cast<Duration>(config_.start_on->number);
}

std::optional<Timestamp> Capture::stop_time() const {
  std::optional<Timestamp> stop = end_by_program_;
  if (config_.duration && report_.started) {
    stop =
        std::min(stop.value_or(kMaxTimestamp), std::max(ready_, report_.start) + *config_.duration);
  }
  if (config_.stop_on && !is_watched_by_programs(config_.stop_on)) {
    stop = std::min(stop.value_or(kMaxTimestamp),
                    ready_ + static_cast<Duration>(config_.stop_on->number));
  }
  return stop;
}

bool Capture::is_over() const {
  return recording_.has_reached_cap() || now() >= stop_time().value_or(kMaxTimestamp);
}

void Capture::start(Timestamp time) {
  report_.started = true;
  report_.start = time;
  announcement_.orders.flags &= ~kNotStarted;
  announcement_.orders.start = {};
  lobby_->announce(announcement_);
  for (const ProgramSource& program : programs_)
    start_recording(*program.buffer(), static_cast<uint64_t>(time.ns()));
  recording_.start(time);
}

void Capture::hear_watches(const ProgramSource& program) {
  // The stop first: whoever has stopped has left its start too.
  const Control& control = program.buffer()->control();
  const uint64_t stopped_ns = load<kOrdered>(control.stopped_ns);
  const uint64_t started_ns = load<kOrdered>(control.started_ns);
  if (!report_.started && started_ns != 0 && is_watched_by_programs(config_.start_on)) {
    start(clamp_time(started_ns, report_.launch + kStartMargin) - kStartMargin);
  }
  if (stopped_ns == 0 || end_by_program_) return;
  if (is_watched_by_programs(config_.stop_on)) {
    programs_.stop();
    recording_.keep_until(clamp_time(stopped_ns, report_.start) + kStopMargin);
    end_by_program_ = now() + kStopLinger;
  } else if (plan_.subject == CapturePlan::kBuffer) {
    end_by_program_ = now();
  }
}

void Capture::add_trigger(const Trigger& trigger) {
  if (config_.mode != BufferMode::kRing || !report_.started) return;
  const FlightRecorder::Outcome outcome = flight_.add(trigger);
  if (outcome == FlightRecorder::Outcome::kNew) has_new_trigger_ = true;
  if (outcome == FlightRecorder::Outcome::kRefused) ++report_.triggers_ignored;
}

void Capture::hear_family(const ProgramSource& program, const Family::News& news) {
  for (const pid_t pid : news.newcomers) watch_process(pid);
  for (const std::optional<pid_t> pid : news.crashed) {
    if (config_.triggers.crash && !ends_are_expected_ && !(pid && pid == command_))
      trigger(fmt::format("{} ended without calling exit", program.name()));
  }
}

void Capture::hear_programs() {
  programs_.admit_arrivals([this](const ProgramSource& program) {
    // The search for one in another pid namespace is needless where it is a subject.
    if (const auto pid = subjects_ != nullptr ? program.pid() : program.outer_pid())
      watch_process(*pid);
  });

  std::vector<std::pair<const ProgramSource*, Request>> wishes;
  for (ProgramSource& program : programs_) {
    hear_family(program, program.check());
    hear_watches(program);
    deadline_trigger_.hear(program.buffer()->control());
    for (const Request& request : program.read_requests()) {
      if (request.kind <= Request::kFurtherMiss) {
        add_trigger(trigger_for(request, program, report_.start));
      } else {
        wishes.emplace_back(&program, request);
      }
    }
  }

  if (std::exchange(has_new_trigger_, false)) {
    for (ProgramSource& program : programs_) program.flush();
  }
  for (const auto& [program, request] : wishes) {
    if (request.kind == Request::kLeave) {
      // Otherwise it waits, and the capture ends.
      if (!std::ranges::all_of(programs_, &ProgramSource::is_leaving)) program->answer(request, 0);
      continue;
    }
    // Another user may not fill our disk.
    const bool permitted = !plan_.wakes_programs() || program->buffer().owner() == geteuid();
    program->answer(request, permitted && report_.started ? grant(request.kind) : 0);
  }
  for (const ProgramSource& program : programs_) program.acknowledge();
}

uint32_t Capture::grant(Request::Kind wish) {
  flush_everything();
  if (wish == Request::kRotate) {
    // What they would hold is about to leave the ring.
    write_snapshots(kMaxTimestamp);
    for (ProgramSource& program : programs_) program.release_taken();
    return recording_.rotate();
  }
  try {
    return wish == Request::kSnapshot ? recording_.write_copy() : 0;
  } catch (const Error& error) {
    plan_.tell(error.what());
    return 0;
  }
}

/// A full disk costs a snapshot, and not the recording.
void Capture::write_snapshots(Timestamp ended_by) {
  const Timestamp time = now();
  for (const auto& [from, to, trigger] : flight_.take_ended(ended_by)) {
    try {
      const uint32_t number =
          recording_.write_snapshot(from, std::min(to, time), trigger.time, trigger.reason);
      plan_.tell(fmt::format("kept {}: {}", recording_.path_of(number), trigger.reason));
    } catch (const Error& error) {
      plan_.tell(fmt::format("{}, so there is no snapshot for: {}", error.what(), trigger.reason));
    }
  }
}

void Capture::flush_everything() {
  // Asked first, since what is reported from here on may come too late for this flush.
  std::map<uint32_t, Timestamp> deferrals;
  for (const ProgramSource& program : programs_) {
    if (const auto since = program.deferred_since()) deferrals[program.source()] = *since;
  }
  recording_.set_deferrals(std::move(deferrals));
  for (ProgramSource& program : programs_) program.flush();
  for (const auto& source : system_) source->flush();
}

/// Returns the largest share of a buffer that was waiting.
double Capture::move_programs(Timestamp time) {
  // A ring is followed from a trigger until its snapshot, which may be longer than the ring.
  const bool draining = config_.mode == BufferMode::kStream || flight_.earliest_end();
  const bool drain_is_due = config_.drain_period && time >= next_drain_;
  if (drain_is_due) next_drain_ = time + *config_.drain_period;
  double fullest = 0;
  for (ProgramSource& program : programs_) {
    program.take_syncs();
    if (config_.mode != BufferMode::kStream) program.take_short_lives();
    if (!draining || !(drain_is_due || program.has_backlog())) continue;
    fullest = std::max(fullest, program.take_full_slots());
    if (drain_is_due) program.write_batch();
  }
  return fullest;
}

Duration Capture::poll() {
  const Timestamp time = now();
  if (time >= next_sync_) {
    recording_.note_clock();
    next_sync_ = time + std::min(time - report_.launch, kSecond);
  }
  if (const auto due = start_time(); due && time >= *due) start(*due);
  for (const Trigger& trigger : flight_.check_files(time)) add_trigger(trigger);

  hear_programs();
  deadline_trigger_.check(time);
  programs_.remove_ended();
  if (strays_) {
    for (const Lobby::Failure& stray : strays_->look(time)) programs_.note_failure(stray);
  }
  const double fullest = move_programs(time);
  programs_.provide_memory(time);
  next_system_poll_ = kMaxTimestamp;
  for (const auto& source : system_)
    next_system_poll_ = std::min(next_system_poll_, source->poll(time));
  watch_new_subjects();

  if (time >= flight_.earliest_end().value_or(kMaxTimestamp)) {
    flush_everything();
    write_snapshots(time);
  }
  if (time >= next_flush_ || recording_.wants_rotation()) {
    next_flush_ = time + config_.flush_period;
    if (config_.mode == BufferMode::kStream) {
      flush_everything();
      recording_.note_complete(time);
      if (recording_.wants_rotation()) recording_.rotate();
    } else {
      for (const auto& source : system_) source->flush();
    }
  }
  recording_.trim_history(flight_.earliest_begin());
  if (fullest > 1.0 / 32) busy_until_ = time + kSecond;
  const Duration pause = fullest > 0.25 ? 0 : pause_after(now());
  give_way_for(pause, time);
  return pause;
}

void Capture::give_way_for(Duration pause, Timestamp time) {
  const Timestamp cue =
      std::min(start_time().value_or(kMaxTimestamp), stop_time().value_or(kMaxTimestamp));
  // These programs never call us when their buffers fill.
  const bool must_keep_watch =
      config_.reserves_buffers || std::ranges::any_of(programs_, &ProgramSource::is_confined);
  if (must_keep_watch || time < busy_until_ || time + pause + kLongestWait > cue)
    return courtesy_.hurry();
  courtesy_.give_way(pause + kLongestWait);
}

Duration Capture::pause_after(Timestamp time) {
  Duration pause = kLongestPause;
  if (config_.mode != BufferMode::kFill) {
    uint64_t smallest = config_.buffer_bytes;
    for (const ProgramSource& program : programs_)
      smallest = std::min(smallest, uint64_t{program.capacity()} * kSlotBytes);
    pause = std::clamp(
        std::min(pause_for(smallest, time > busy_until_), config_.drain_period.value_or(pause)),
        kShortestPause, pause);
  }
  for (const std::optional<Timestamp> due :
       {start_time(), stop_time(), flight_.earliest_end(), {next_flush_}, {next_system_poll_}}) {
    if (due) pause = std::min(pause, *due - time);
  }
  return std::max<Duration>(pause, 0);
}

void Capture::stop() {
  if (end_) return;
  courtesy_.end();
  lobby_->close();
  hear_programs();
  programs_.stop();
  end_ = now();
  for (const auto& source : system_) source->stop();
}

void Capture::finish() {
  stop();
  const Timestamp end = *end_;
  if (!report_.started) recording_.start(end);
  for (const auto& source : system_) source->finish();
  deadline_trigger_.finish();
  if (flight_.earliest_end()) {
    flush_everything();
    write_snapshots(kMaxTimestamp);
  }
  recording_.release_history();
  programs_.finish();
  recording_.finish(end);

  subjects_ = nullptr;
  system_.clear();
  if ((announcement_.orders.flags & kAwaitAtExit) == 0) programs_.release(true, "");
  for (const std::string& failure : switches_.restore()) {
    plan_.tell(failure);
    report_.switch_is_stuck = true;
  }
}

void Capture::dismiss(bool succeeded, std::string_view farewell) {
  subjects_ = nullptr;
  system_.clear();
  switches_.restore();
  lobby_->dismantle();
  ledger_.close();
  programs_.release(succeeded, farewell);
}

}  // namespace weft
