#include "analysis/explain/replay/cpus.h"

#include <array>
#include <bit>
#include <cmath>

#include "analysis/explain/thresholds.h"

namespace weft::explain::replay {
namespace {

// Linux's numbers: lower is more urgent, and each step of nice is a quarter more weight.
constexpr int64_t kFirstFairPriority = 100;
constexpr int64_t kUsualPriority = 120;
constexpr int64_t kLastPriority = 139;
constexpr double kWeightOfAStep = 1.25;

constexpr size_t kCpusOfAMask = 64;

bool is_real_time(const Runner& runner) { return runner.priority < kFirstFairPriority; }

double weight_of(const Runner& runner) {
  return runner.priority == kUsualPriority
             ? 1
             : std::pow(kWeightOfAStep, kUsualPriority - runner.priority);
}

}  // namespace

void learn_cpus(Script& script) {
  const Index& index = script.index;
  if (index.sched.empty() || index.cpu_count > kCpusOfAMask || script.runners.size() > kMostRunners)
    return;
  std::map<ThreadId, RunnerId> runners;
  for (const Context& context : script.contexts) {
    if (context.runner) runners[context.thread] = context.runner;
  }
  for (Runner& runner : script.runners) runner.priority = kUsualPriority;
  script.knows_cpus = true;
  std::map<ProcessId, uint64_t> cpus_of_process;
  for (size_t cpu = 0; cpu < index.cpu_count; ++cpu) {
    Timestamp free = kMinTimestamp;
    index.sched.for_each_between(
        cpu, script.window.from, script.window.to, [&](Id<Sched> id, Timestamp ts, Timestamp end) {
          const Sched row = index.trace.sched[id];
          const auto found = runners.find(row.utid);
          if (found == runners.end()) return;
          script.knows_cpus &= ts >= std::exchange(free, end);
          Runner& runner = script.runners[found->second.index()];
          runner.priority = std::min(row.priority.value_or(kUsualPriority), kLastPriority);
          runner.usual_cpus |= uint64_t{1} << cpu;
          cpus_of_process[index.trace.threads[row.utid].upid] |= uint64_t{1} << cpu;
        });
  }

  // A thread that often waited has tried every CPU that it may use. Another may use its process's.
  std::vector<std::array<Duration, 3>> times(script.runners.size());
  for (const Node& node : script.nodes) {
    for (const Piece& piece : script.pieces_of(node)) {
      if (node.runner && (piece.holder || piece.kind != Piece::Kind::kRunnable))
        times[node.runner.index()][static_cast<size_t>(piece.kind)] += piece.dur;
    }
  }
  for (const auto& [thread, id] : runners) {
    Runner& runner = script.runners[id.index()];
    const auto [running, asleep, waiting] = times[id.index()];
    const bool is_confined = runner.is_outsider || waiting > running / kPartOfConfinedWait;
    runner.allowed_cpus =
        is_confined ? runner.usual_cpus : cpus_of_process[index.trace.threads[thread].upid];
    if (runner.allowed_cpus == 0 && running != 0) script.knows_cpus = false;
  }
}

void Cpus::add(NodeId node, Duration work, Timestamp ready_since) {
  const Job job{node, script_.runners[script_[node].runner.index()], ready_since,
                static_cast<double>(work)};
  // A thread with little choice goes before those that can make way for it.
  const auto urgency = [](const Job& one) {
    return is_real_time(one.runner)
               ? std::tuple(one.runner.priority, 0, one.ready_since)
               : std::tuple(kFirstFairPriority, std::popcount(one.runner.allowed_cpus),
                            one.ready_since);
  };
  jobs_.insert(std::ranges::upper_bound(jobs_, urgency(job), {}, urgency), job);
  is_shared_out_ = false;
}

void Cpus::share_out() {
  uint64_t taken = 0;
  std::array<double, kCpusOfAMask> loads{};
  for (Job& job : jobs_) {
    const auto cost = [&](int cpu) {
      return std::pair(loads[cpu], (job.runner.usual_cpus >> cpu & 1) == 0);
    };
    // It leaves alone a CPU that is the only one of a thread behind it.
    uint64_t choice = job.runner.allowed_cpus & ~taken;
    for (const Job& other : std::span(&job + 1, jobs_.data() + jobs_.size())) {
      const uint64_t only = other.runner.allowed_cpus;
      if (is_real_time(job.runner) && std::has_single_bit(only) && (choice & ~only) != 0)
        choice &= ~only;
    }
    job.cpu = -1;
    for (; choice != 0; choice &= choice - 1) {
      const int cpu = std::countr_zero(choice);
      if (job.cpu < 0 || cost(cpu) < cost(job.cpu)) job.cpu = cpu;
    }
    if (job.cpu < 0) continue;
    loads[job.cpu] += job.speed = is_real_time(job.runner) ? 1 : weight_of(job.runner);
    if (is_real_time(job.runner)) taken |= uint64_t{1} << job.cpu;
  }
  for (Job& job : jobs_) job.speed = job.cpu < 0 ? 0 : job.speed / loads[job.cpu];
  is_shared_out_ = true;
}

Timestamp Cpus::next_finish() {
  if (!is_shared_out_) share_out();
  auto soonest = static_cast<double>(kMaxDuration);
  for (const Job& job : jobs_) {
    if (job.speed > 0) soonest = std::min(soonest, job.left / job.speed);
  }
  const bool is_all_endless =
      std::ranges::all_of(jobs_, [&](const Job& job) { return script_[job.node].is_endless; });
  return is_all_endless ? kMaxTimestamp
                        : std::min(kMaxTimestamp, now_ + static_cast<Duration>(std::ceil(soonest)));
}

void Cpus::run_until(Timestamp ts, std::vector<NodeId>& done) {
  const auto elapsed = static_cast<double>(std::max<Duration>(0, ts - std::exchange(now_, ts)));
  for (Job& job : jobs_) {
    job.left -= elapsed * job.speed;
    if (!job.runner.is_outsider) {
      worked += elapsed * job.speed;
      waited += elapsed * (1 - job.speed);
    }
    if (job.left < 0.5) done.push_back(job.node);
  }
  if (std::erase_if(jobs_, [](const Job& job) { return job.left < 0.5; }) != 0)
    is_shared_out_ = false;
}

}  // namespace weft::explain::replay
