// A model of the scheduler. A real-time thread keeps a CPU until a more urgent one needs it. The
// others share what is left, by their weights.
#pragma once

#include <vector>

#include "analysis/explain/replay/script.h"

namespace weft::explain::replay {

/// Fills in the runners' priorities and CPUs, and `knows_cpus`.
void learn_cpus(Script& script);

class Cpus {
 public:
  explicit Cpus(const Script& script) : script_(script), now_(script.window.from) {}

  /// The node's thread needs that much CPU time. It has been ready to run since `ready_since`.
  void add(NodeId node, Duration work, Timestamp ready_since);
  /// When the next node's work is done, unless more is added; kMaxTimestamp for never.
  Timestamp next_finish();
  /// Goes no further than `next_finish`, and appends the nodes whose work is done by then.
  void run_until(Timestamp ts, std::vector<NodeId>& done);

  /// Sums for all threads but outsiders: their time without a CPU, and with one.
  double waited = 0;
  double worked = 0;

 private:
  struct Job {
    NodeId node;
    Runner runner;
    Timestamp ready_since;
    double left = 0;
    int cpu = -1;
    double speed = 0;
  };

  void share_out();

  const Script& script_;
  Timestamp now_;
  /// The most urgent first.
  std::vector<Job> jobs_;
  bool is_shared_out_ = true;
};

}  // namespace weft::explain::replay
