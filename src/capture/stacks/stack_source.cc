#include "capture/stacks/stack_source.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <system_error>

#include "capture/stacks/losses.h"
#include "capture/stacks/python/python_stacks.h"
#include "capture/stacks/sampler.h"
#include "capture/stacks/wait_watcher.h"
#include "capture/stacks/waits.h"

namespace weft {
namespace stacks {
namespace {

/// The recorder may be kept waiting, and a ring holds this long a stretch of samples.
constexpr Duration kRingSpan = 300 * kMillisecond;
constexpr Duration kLongestGap = 100 * kMillisecond;
/// A stack that takes this long to name has had to read a file.
constexpr Duration kSlowNaming = 200 * kMicrosecond;

/// A round rate is raised a little. It would be in step with the kernel's tick, and with frames, so
/// that samples would miss part of each frame, and their interrupts would pass for ticks.
Duration period_for(uint32_t rate) {
  return rate % 10 == 0 ? kSecond / rate * 66 / 67 : kSecond / rate;
}

uint64_t ring_bytes_for(uint32_t rate) {
  const auto cpus = static_cast<uint64_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  const uint64_t wanted = uint64_t{rate} * kCopiedStackBytes * kRingSpan / kSecond;
  return std::clamp(std::bit_ceil(wanted), kMiB, std::max(kMiB, 32 * kMiB / cpus));
}

class StackSource final : public SystemSource, Subjects::Listener {
 public:
  StackSource(const SystemContext& context, const Sampler::Settings& settings)
      : tell_(context.tell),
        settings_(settings),
        launches_command_(context.launches_command),
        subjects_(settings.access, launches_command_,
                  settings.access.all_cpus ? 256 * kKiB : 64 * kKiB, *this),
        sampler_(settings),
        longest_gap_(std::min(
            kLongestGap, settings.period * static_cast<Duration>(sampler_.ring_samples()) / 3)),
        switches_by_ring_(sampler_.running().rings().size()),
        losses_(switches_by_ring_.size(), settings.period),
        writer_(*with_command_followed(&context), now()) {}

  Timestamp poll(Timestamp time) override {
    if (end_) return kMaxTimestamp;
    if (time < first_drain_) return first_drain_;
    const bool is_urgent = is_filling();
    // A program starts its threads early, and their waits are not looked for until they are known.
    const Duration gap = std::clamp(time - start_, longest_gap_ / 8, longest_gap_);
    // A call that comes anyway saves a wake-up.
    if (!is_urgent && time < drained_until_ + gap / 3) return drained_until_ + gap;
    drain();
    if (sampler_.report(take_load(), drained_until_)) change_events();
    follow_python();
    // A program chooses its CPUs early too. Later, each flush looks.
    if (time - start_ < kSecond) sampler_.place_cpu_clocks(subjects_);
    return drained_until_ + (is_urgent ? longest_gap_ / 8 : gap);
  }

  void flush() override {
    if (!end_) {
      drain();
      follow_python();
      waits_.write_unended(drained_until_);
      sampler_.place_cpu_clocks(subjects_);
      sampler_.forget_ended();
      subjects_.forget_ended();
    }
    losses_.assume_the_most();
    write_losses();
    writer_.events().flush();
  }

  void stop() override {
    if (end_) return;
    sampler_.close();
    drain();
    end_ = drained_until_;
    watcher_.reset();
    python_.stop();
    waits_.end_all(*end_);
  }

  void finish() override {
    stop();
    flush();
  }

  void watch_process(pid_t process) override {
    const auto pid = static_cast<uint32_t>(process);
    if (end_) return;
    sampler_.keep_clocks_apart(pid);
    if (launches_command_) {
      if (std::exchange(has_command_, true)) return;
      subjects_.add_command(pid);
      // The first stacks are slow to name, so they wait until the recorder gives way.
      first_drain_ = now() + longest_gap_ / 8;
      return;
    }
    drain();
    if (subjects_.all().contains(pid)) return;
    subjects_.add_running(pid, {[this] { drain(); }, {}, following().refused});
    follow(pid);
    sampler_.place_cpu_clocks(subjects_);
  }

 private:
  /// All that may fail comes before the stream is opened.
  const SystemContext* with_command_followed(const SystemContext* context) {
    if (!launches_command_) return context;
    // Before the command runs, this takes no time from it.
    if (settings_.access.kernel) places_.prepare_kernel_names();
    sampler_.follow_command();
    return context;
  }

  PerfFollower::Listener following() {
    return {.drain = [this] { drain(); },
            // It may be in a wait whose begin no event has seen.
            .followed = [this](uint32_t pid, uint32_t tid) { unseen_waits_.emplace(pid, tid); },
            .refused =
                [this](uint32_t tid, std::string_view reason, std::string_view remedy) {
                  complain(fmt::format("thread {} has no call stacks ({}); to get them, {}", tid,
                                       reason, remedy));
                }};
  }

  void follow(uint32_t pid) {
    sampler_.follow_process(pid, following());
    drain();
  }

  void complain(const std::string& line) {
    if (!std::exchange(has_complained_, true)) tell_(line);
  }

  void change_events() {
    drain();
    sampler_.start_anew();
    if (sampler_.leaving() != nullptr) {
      watcher_.reset();
      waits_.end_all(drained_until_);
    }
    std::vector<uint32_t> pids;
    pids.reserve(subjects_.all().size());
    for (const auto& [pid, process] : subjects_.all()) {
      pids.push_back(pid);
      if (sampler_.leaving() == nullptr) continue;
      for (const uint32_t tid : process.threads) watch_waits(pid, tid);
    }
    for (const uint32_t pid : pids) follow(pid);
    if (!sampler_.lacks_clock() || std::exchange(has_paused_, true)) return;
    writer_.add_metadata("stacks_paused", "while the program switched threads very often");
    tell_(fmt::format(
        "taking no stacks on the CPU while the program switches threads so often that they would "
        "slow it; to get them, run as root or give --stacks {}",
        kDefaultStackRate));
  }

  void follow_python() {
    if (sampler_.set_waking(python_.update(drained_until_))) change_events();
    // The waits that these are in were seen without Python's frames.
    for (const uint32_t pid : python_.take_newcomers()) {
      const auto process = subjects_.all().find(pid);
      if (process == subjects_.all().end()) continue;
      for (const uint32_t tid : process->second.threads)
        sampler_.takes_waits() ? look_at_wait(pid, tid) : watch_waits(pid, tid);
    }
  }

  void watch_waits(uint32_t pid, uint32_t tid) {
    if (sampler_.takes_waits()) return;
    if (!watcher_) {
      try {
        watcher_.emplace(settings_.access.kernel, switches_by_ring_.size(), python_.interpreters());
      } catch (const std::system_error& error) {
        return complain(fmt::format(
            "waits have no call stacks, since a thread cannot start ({}); raise ulimit -u",
            error.what()));
      }
      if (!ThreadViewer(tid, false).is_permitted()) {
        complain(
            fmt::format("the waits of thread {} have no call stacks, since only its debugger "
                        "may look at it; run as root, or sysctl kernel.yama.ptrace_scope=0",
                        tid));
      }
    }
    watcher_->add(pid, tid);
  }

  Sampler::Load take_load() {
    load_.switches = std::max(load_.switches, std::ranges::max(switches_by_ring_));
    std::ranges::fill(switches_by_ring_, 0);
    for (const auto& [pid, process] : subjects_.all()) load_.threads += process.threads.size();
    return std::exchange(load_, {});
  }

  void drain() {
    if (watcher_) {
      WaitWatcher::News news = watcher_->take_news();
      load_.switches += news.switches;
      std::ranges::move(news.sightings, std::back_inserter(sightings_));
    }
    const Timestamp since = std::exchange(drained_until_, now());
    const std::vector<size_t> full_rings = sampler_.full_rings();
    python_.take_readings(since);
    subjects_.read_until(drained_until_);
    for (const size_t ring : full_rings) losses_.note_full(ring, drained_until_);
    look_at_unseen_waits();
    write_losses();
    writer_.events().reach(drained_until_);
  }

  void write_losses() {
    if (const uint64_t lost = losses_.take()) writer_.add_lost(lost);
  }

  void look_at_unseen_waits() {
    for (const auto& [pid, tid] : std::exchange(unseen_waits_, {})) {
      if (sampler_.takes_waits() && waits_.lacks_stack(tid)) look_at_wait(pid, tid);
    }
  }

  void look_at_wait(uint32_t pid, uint32_t tid) {
    if (const auto copy = ThreadViewer(tid, true).copy(pid, python_.interpreters()))
      begin_wait(pid, tid, *copy);
  }

  /// Even a thread that gives way keeps a CPU until the next tick, once it has got it. So between
  /// the files that it reads, it offers the CPU, unless samples would be lost.
  Stack name(uint32_t pid, const RawStack& raw, symbols::AddressSpace& space,
             std::span<const std::string> kernel_functions = {}) {
    const Timestamp start = now();
    Stack stack = places_.name(raw, space, kernel_functions);
    python_.notice(pid, space);
    if (now() - start > kSlowNaming && !is_filling()) sched_yield();
    return stack;
  }

  bool is_filling() {
    const PerfFollower* leaving = sampler_.leaving();
    return sampler_.running().is_filling(0.25) || subjects_.is_filling() ||
           (leaving != nullptr && leaving->is_filling(0.25));
  }

  void begin_wait(uint32_t pid, uint32_t tid, const WaitCopy& copy) {
    if (!subjects_.has_thread(pid, tid)) return;
    symbols::AddressSpace* space = subjects_.space_of(pid, copy.time);
    if (space == nullptr) return;
    Stack stack = name(pid, copy.raw(), *space, copy.kernel_functions);
    if (copy.python) python_.merge_look(pid, *copy.python, stack);
    waits_.begin(tid, copy.time, std::move(stack));
  }

  void offer_wait(const PerfRecord& record) {
    symbols::AddressSpace* space = subjects_.space_of(record.pid, record.time);
    if (space == nullptr) return;
    Stack stack = name(record.pid, RawStack::read(record.body), *space);
    std::optional<Waits::LateStack> with_python = python_.merge_switch(record, stack);
    waits_.offer_stack(record.tid, record.time, std::move(stack), std::move(with_python));
  }

  void catch_up(Timestamp time) override {
    if (PerfFollower* leaving = sampler_.leaving()) {
      leaving->read_until(time, [this](size_t /*ring*/, PerfRecord& record) {
        if (record.header.type == PERF_RECORD_SAMPLE) offer_wait(record);
      });
    }
    sampler_.running().read_until(time,
                                  [this](size_t ring, PerfRecord& record) { take(ring, record); });
    for (; !sightings_.empty() && sightings_.front().time <= time; sightings_.pop_front()) {
      const auto& [pid, tid, seen, copy] = sightings_.front();
      copy ? begin_wait(pid, tid, *copy) : waits_.forget(tid, seen);
    }
  }

  void take(size_t ring, PerfRecord& record) {
    losses_.note_record(ring, record.time);
    if (record.header.type == PERF_RECORD_LOST) {
      losses_.note_kernels_count(ring, record.body.read<PerfLoss>().records);
    } else if (!subjects_.has_thread(record.pid, record.tid)) {
      // The record of its start may be among those that were lost.
      if (record.header.type == PERF_RECORD_SAMPLE && subjects_.has_lost_changes() &&
          subjects_.all().contains(record.pid))
        losses_.add_one();
    } else if (record.header.type == PERF_RECORD_SAMPLE) {
      take_sample(sampler_.running().rings()[ring].cpu(), record);
    } else if (record.header.type == PERF_RECORD_SWITCH) {
      take_switch(ring, record);
    }
  }

  void take_sample(uint32_t cpu, PerfRecord& record) {
    symbols::AddressSpace* space = subjects_.space_of(record.pid, record.time);
    if (space == nullptr) {
      if (subjects_.has_lost_changes()) losses_.add_one();
      return;
    }
    const RawStack raw = RawStack::read(record.body);
    if (raw.is_page_fault) ++load_.fault_samples;
    Stack stack = name(record.pid, raw, *space);
    python_.merge_sample(record, raw, stack);
    writer_.add_sample(record.tid, cpu, record.time, raw.is_page_fault ? 0 : settings_.period,
                       stack);
  }

  void take_switch(size_t ring, const PerfRecord& record) {
    if ((record.header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0)
      return waits_.end(record.tid, record.time);
    ++switches_by_ring_[ring];
    const bool is_preempted = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    waits_.leave_cpu(record.tid, record.time, is_preempted);
    if (!is_preempted && waits_.lacks_stack(record.tid))
      unseen_waits_.emplace(record.pid, record.tid);
  }

  void thread_began(uint32_t pid, uint32_t tid, uint32_t parent, Timestamp time) override {
    ThreadTable& threads = writer_.events().threads();
    if (parent != 0) threads.add_child(tid, parent, tid == pid, time);
    // /proc no longer knows of a short process.
    if (threads[tid].pid == 0) threads[tid].process_start = time;
    threads[tid].pid = pid;
    watch_waits(pid, tid);
  }

  void thread_renamed(uint32_t tid, std::string_view name) override {
    writer_.events().chunks().make_room();
    writer_.events().name_thread(tid, to_thread_name(name));
  }

  void thread_ended(uint32_t tid, Timestamp time) override {
    waits_.forget(tid, time);
    writer_.events().threads().remove(tid);
  }

  std::function<void(const std::string&)> tell_;
  Sampler::Settings settings_;
  bool launches_command_;
  Subjects subjects_;
  Sampler sampler_;
  /// Between two drains.
  Duration longest_gap_;
  std::vector<uint64_t> switches_by_ring_;
  Losses losses_;
  Places places_;
  python::PythonStacks python_{subjects_, places_, sampler_.rings(), tell_};
  StackWriter writer_;
  Waits waits_{writer_};
  std::optional<WaitWatcher> watcher_;
  std::deque<WaitWatcher::Sighting> sightings_;
  /// By pid and tid.
  std::set<std::pair<uint32_t, uint32_t>> unseen_waits_;
  Sampler::Load load_;
  Timestamp start_ = now();
  Timestamp first_drain_;
  Timestamp drained_until_;
  std::optional<Timestamp> end_;
  bool has_command_ = false;
  bool has_complained_ = false;
  bool has_paused_ = false;
};

}  // namespace
}  // namespace stacks

uint32_t stack_rate_for(const SystemContext& context) {
  const bool is_usual = context.wanted.sched && (context.launches_command || context.attached);
  return context.wanted.stack_rate_hz.value_or(is_usual ? kDefaultStackRate : 0);
}

std::unique_ptr<SystemSource> start_stacks(const SystemContext& context, bool may_complain) {
  const uint32_t rate = stack_rate_for(context);
  if (rate == 0) return nullptr;
  try {
    return std::make_unique<stacks::StackSource>(
        context, stacks::Sampler::Settings{stacks::Access::find(), stacks::period_for(rate),
                                           context.wanted.stack_rate_hz.has_value(),
                                           stacks::ring_bytes_for(rate)});
  } catch (const Error& error) {
    if (may_complain) {
      context.tell(fmt::format("recording no call stacks ({}); to get them, {}", error.what(),
                               kHowToGetStacks));
    }
    return nullptr;
  }
}

}  // namespace weft
