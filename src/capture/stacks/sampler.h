#pragma once

#include <sched.h>

#include <functional>
#include <optional>
#include <vector>

#include "capture/stacks/allowance.h"
#include "capture/stacks/subjects.h"

namespace weft::stacks {

/// The perf events that take stacks, chosen so that they keep the budget.
///
/// Events on a thread cost something at each of its switches, and one for page faults at each
/// fault. While that would be too much, they are closed:
///
///                    few switches                        many switches
///   root    a clock on each CPU; a stack at     a clock on each CPU; waits are polled
///           each switch
///   user    a clock on each thread; waits       no clock, unless a rate was asked for;
///           are polled                          waits are polled
///
/// Root begins on the right, until the program has shown that it switches seldom, and stays there
/// if descriptors are too few for its threads. Only a clock on a CPU is fair to short threads: one
/// on a thread gives its first sample after a whole period.
class Sampler {
 public:
  struct Settings {
    Access access;
    Duration period;
    /// The user has named the rate, and pays for it.
    bool is_rate_chosen;
    uint64_t ring_bytes;
  };

  /// What has happened since the last report.
  struct Load {
    /// Of the busiest CPU or thread.
    uint64_t switches = 0;
    uint64_t fault_samples = 0;
    /// How many there are now.
    size_t threads = 0;
  };

  /// Throws an Error.
  explicit Sampler(const Settings& settings);

  /// Its records are samples on the CPU, and the switches while `takes_waits`.
  PerfFollower& running() { return running_; }
  /// Its records are the stacks at those switches. Null without the privilege.
  PerfFollower* leaving() { return leaving_ ? &*leaving_ : nullptr; }

  /// Those of both.
  std::vector<const PerfRing*> rings();

  /// How many samples a ring of `running` holds.
  size_t ring_samples();
  /// The indexes of those that have no room for another.
  std::vector<size_t> full_rings();

  bool takes_waits() const { return leaving_ && !switches_.is_paused(); }
  bool lacks_clock() const { return !has_clock_on_threads() && !has_clock_on_cpus(); }

  void follow_command();
  void follow_process(uint32_t pid, const PerfFollower::Listener& listener);
  /// Where the kernel swaps clocks, this stops it for the first process that it is called for.
  void keep_clocks_apart(uint32_t pid);

  /// True if other events are wanted now. It has then closed those on threads. Read their last
  /// records, call `start_anew`, and follow every process again.
  bool report(const Load& load, Timestamp time);
  /// Whether each sample wakes a thread that polls the rings, which costs the sampled CPU an
  /// interrupt. It returns as `report` does.
  bool set_waking(bool wakes);
  void start_anew();
  /// A clock on a CPU interrupts whatever runs there, so it is kept to those that subjects may use.
  void place_cpu_clocks(const Subjects& subjects);
  void forget_ended();
  void close();

 private:
  void place_cpu_clocks(const cpu_set_t& used);
  void close_thread_events();
  bool has_clock_on_threads() const;
  bool has_clock_on_cpus() const { return settings_.access.all_cpus; }
  std::vector<perf_event_attr> running_events() const;
  perf_event_attr with_waking(perf_event_attr event) const;

  Settings settings_;
  bool wakes_ = false;
  Duration switch_cost_;
  Governor switches_;
  Governor faults_;
  /// The stacks at switches come in bursts, which must not crowd out the rest.
  std::optional<PerfFollower> leaving_;
  PerfFollower running_;
  /// By ring.
  std::vector<File> cpu_clocks_;
  File uninherited_;
};

}  // namespace weft::stacks
