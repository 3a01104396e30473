#pragma once

#include <vector>

#include "analysis/explain/machine/counters.h"
#include "trace/query/timeline.h"

namespace weft::explain {

/// How fast the CPUs are: their kinds, such as big and little, and their clocks.
class Cores {
 public:
  Cores() = default;
  Cores(const Index& index, const MachineCounters& counters);

  /// The share of a thread's time on `cpu` that its usual kind of core might have saved.
  double share_lost_to_kind(uint32_t role, CpuId cpu) const;
  /// The time that `cpu` lost by running below the frequency that frames mostly get on its kind.
  Duration time_lost_to_clock(const Trace& trace, CpuId cpu, Timestamp from, Timestamp to) const;

  /// The trace does not state the kinds, so they go by the highest frequency that each CPU reached.
  bool are_kinds_guessed = false;

 private:
  struct CoreKind {
    double strength = 0;         // in any unit; 0 if unknown
    double usual_frequency = 0;  // 0 if unknown
  };

  void sort_into_kinds(std::span<const double> strengths);
  void learn_usual_frequencies(const Index& index);
  void learn_usual_kinds(const Index& index);
  /// The least that one kind may do in the time in which the other does 1.
  double speed_of(size_t kind, size_t stronger_kind) const;

  Timeline<Counter> frequencies_;  // by CPU
  std::vector<CoreKind> kinds_;    // the strongest first
  std::vector<size_t> kind_of_cpu_;
  /// By role: the kind on which such threads do most of their work.
  std::vector<size_t> usual_kinds_;
  /// Otherwise the strengths are frequencies.
  bool has_capacities_ = false;
};

}  // namespace weft::explain
