// Runs a script forward, with some of its work made shorter or longer.
#pragma once

#include <span>

#include "analysis/explain/replay/change.h"
#include "analysis/explain/replay/script.h"

namespace weft::explain::replay {

enum class CpuTime : uint8_t {
  /// A thread waits for a CPU as it did, in proportion to its work. With no change, every node
  /// then comes exactly when it did.
  kAsRecorded,
  /// The CPUs are shared out anew. The script must know them.
  kSimulated
};

struct Replay {
  // By node.
  std::vector<Timestamp> times;
  /// The node that set its time; none for the clock.
  std::vector<NodeId> causes;

  /// By server: the time in which its members were in use.
  std::vector<double> busy;
  /// If they are simulated: how long the threads had no CPU, and had one.
  double cpu_wait = 0;
  double cpu_work = 0;
  /// Those of the links that set a node's time.
  std::set<Guess> guesses;
};

Replay run(const Script& script, std::span<const Target> targets, CpuTime cpu_time);

}  // namespace weft::explain::replay
