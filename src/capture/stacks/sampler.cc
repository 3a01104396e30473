#include "capture/stacks/sampler.h"

#include <sched.h>

namespace weft::stacks {
namespace {

/// With room for its registers and the kernel's calls.
constexpr size_t kSampleBytes = kCopiedStackBytes + kKiB;

// As measured by bench/stacks, with the recorder's work.
constexpr Duration kCostOfStackAtSwitch = 6 * kMicrosecond;
constexpr Duration kCostOfCountingFault = 80;

/// A program that switches often is on its CPU less, so the clock's samples cost it less.
constexpr double kShareForSwitches = 0.004;
constexpr double kShareForFaults = 0.002;
/// What a burst may cost, such as a program's start.
constexpr Duration kBurstAllowance = 8 * kMillisecond;
constexpr Duration kShortestPauseForSwitches = 250 * kMillisecond;
/// Nothing tells in a pause whether the faults go on.
constexpr Duration kShortestPauseForFaults = 4 * kSecond;

std::optional<PerfFollower> follow_switches(const Sampler::Settings& settings) {
  if (!settings.access.kernel) return std::nullopt;
  return PerfFollower({switch_event()}, 2 * settings.ring_bytes);
}

cpu_set_t cpus_of_thread(uint32_t tid) {
  cpu_set_t cpus{};
  sched_getaffinity(static_cast<pid_t>(tid), sizeof cpus, &cpus);
  return cpus;
}

/// Ends early once there are `enough`.
cpu_set_t cpus_open_to(const Subjects& subjects, size_t enough) {
  cpu_set_t all{};
  for (const auto& [pid, process] : subjects.all()) {
    for (const uint32_t tid : process.threads) {
      const cpu_set_t own = cpus_of_thread(tid);
      CPU_OR(&all, &all, &own);
      if (static_cast<size_t>(CPU_COUNT(&all)) >= enough) return all;
    }
  }
  return all;
}

}  // namespace

Sampler::Sampler(const Settings& settings)
    : settings_(settings),
      switch_cost_((settings.access.all_cpus ? 0 : measure_clock_cost_per_switch()) +
                   (settings.access.kernel ? kCostOfStackAtSwitch : 0)),
      switches_({kShareForSwitches, kBurstAllowance, now()}, kShortestPauseForSwitches),
      faults_({kShareForFaults, kBurstAllowance, now()}, kShortestPauseForFaults),
      leaving_(follow_switches(settings)),
      running_(running_events(), settings.ring_bytes),
      cpu_clocks_(running_.rings().size()) {
  if (ring_samples() < 3) throw Error("too little memory may be locked; raise ulimit -l");
  // A thread that has once had an event pays a little at each switch for the rest of its life.
  if (settings.access.all_cpus) switches_.begin_paused(now());
}

std::vector<const PerfRing*> Sampler::rings() {
  std::vector<const PerfRing*> all;
  for (PerfFollower* follower : {&running_, leaving()}) {
    if (follower == nullptr) continue;
    for (const PerfRing& ring : follower->rings()) all.push_back(&ring);
  }
  return all;
}

size_t Sampler::ring_samples() { return running_.rings().at(0).capacity_bytes() / kSampleBytes; }

std::vector<size_t> Sampler::full_rings() {
  std::vector<size_t> full;
  for (size_t index = 0; index < running_.rings().size(); ++index) {
    if (running_.rings()[index].room_bytes() < kSampleBytes) full.push_back(index);
  }
  return full;
}

bool Sampler::has_clock_on_threads() const {
  return !has_clock_on_cpus() && (!switches_.is_paused() || settings_.is_rate_chosen);
}

std::vector<perf_event_attr> Sampler::running_events() const {
  if (has_clock_on_cpus() && takes_waits()) return {switch_record_event()};
  if (!has_clock_on_threads()) return {};
  std::vector events{with_waking(clock_event(settings_.period, settings_.access))};
  events.front().context_switch = takes_waits();
  // The clock gives a user no sample while the thread is in the kernel.
  if (!settings_.access.kernel && !faults_.is_paused())
    events.push_back(with_waking(fault_event()));
  return events;
}

perf_event_attr Sampler::with_waking(perf_event_attr event) const {
  event.wakeup_events = wakes_ ? 1 : 0;
  return event;
}

void Sampler::follow_command() {
  // It will start on the recorder's CPUs.
  if (has_clock_on_cpus()) return place_cpu_clocks(cpus_of_thread(0));
  running_.follow_command();
  if (leaving_) leaving_->follow_command();
}

void Sampler::follow_process(uint32_t pid, const PerfFollower::Listener& listener) {
  if (takes_waits()) leaving_->follow_process(pid, {listener.drain, {}, listener.refused});
  if (takes_waits() || has_clock_on_threads()) running_.follow_process(pid, listener);
}

void Sampler::keep_clocks_apart(uint32_t pid) {
  if (has_clock_on_cpus() || settings_.access.own_clocks || uninherited_.descriptor() >= 0) return;
  // Events are swapped only with a thread that has inherited all of them.
  uninherited_ =
      open_perf_event(plain_perf_event(), static_cast<pid_t>(pid), running_.rings().front().cpu());
}

bool Sampler::report(const Load& load, Timestamp time) {
  const size_t descriptors_for_waits = 2 * load.threads * cpu_clocks_.size();
  if (has_clock_on_cpus() && !takes_waits() && descriptors_for_waits > descriptor_limit() / 2)
    switches_.begin_paused(time);
  const bool spares_switches = settings_.access.kernel || !settings_.is_rate_chosen;
  const auto switches = static_cast<int64_t>(load.switches);
  const auto faults = static_cast<int64_t>(load.fault_samples * kFaultsPerSample);
  const bool by_switches = spares_switches && switches_.spend(switches * switch_cost_, time);
  const bool by_faults = faults_.spend(faults * kCostOfCountingFault, time);
  if (!by_switches && !by_faults) return false;
  close_thread_events();
  return true;
}

bool Sampler::set_waking(bool wakes) {
  if (std::exchange(wakes_, wakes) == wakes) return false;
  cpu_set_t used{};
  for (size_t index = 0; index < cpu_clocks_.size(); ++index) {
    if (cpu_clocks_[index].descriptor() >= 0) CPU_SET(running_.rings()[index].cpu(), &used);
  }
  close();
  place_cpu_clocks(used);
  return true;
}

void Sampler::start_anew() {
  running_.start_anew(running_events());
  if (leaving_) leaving_->start_anew({with_waking(switch_event())});
}

void Sampler::place_cpu_clocks(const Subjects& subjects) {
  if (!has_clock_on_cpus()) return;
  const cpu_set_t used = cpus_open_to(subjects, cpu_clocks_.size());
  // None, while the command is still starting.
  if (CPU_COUNT(&used) != 0) place_cpu_clocks(used);
}

void Sampler::place_cpu_clocks(const cpu_set_t& used) {
  for (size_t index = 0; index < cpu_clocks_.size(); ++index) {
    const PerfRing& ring = running_.rings()[index];
    if (!CPU_ISSET(ring.cpu(), &used)) {
      cpu_clocks_[index] = {};
    } else if (cpu_clocks_[index].descriptor() < 0) {
      try {
        cpu_clocks_[index] =
            ring.follow(-1, with_waking(clock_event(settings_.period, settings_.access)));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the CPU has gone offline.
      }
    }
  }
}

void Sampler::forget_ended() {
  running_.forget_ended();
  if (leaving_) leaving_->forget_ended();
}

void Sampler::close_thread_events() {
  running_.close();
  if (leaving_) leaving_->close();
}

void Sampler::close() {
  close_thread_events();
  for (File& clock : cpu_clocks_) clock = {};
}

}  // namespace weft::stacks
