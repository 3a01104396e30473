// What is known of the machine, beyond who held each CPU.
#pragma once

#include <vector>

#include "analysis/explain/machine/cores.h"
#include "analysis/explain/machine/quotas.h"
#include "analysis/explain/machine/stalls.h"

namespace weft::explain {

class Machine {
 public:
  Machine() = default;
  explicit Machine(const Index& index);

  /// Whether it is a thread of Weft's recorder.
  bool is_tracer(ThreadId thread) const {
    return thread.index() < tracer_threads_.size() && tracer_threads_[thread.index()];
  }

  Cores cores;
  Quotas quotas;
  CpuStalls stalls;
  /// Whether the trace shows that there is a hypervisor.
  bool is_virtual = false;
  /// The name of the slices in which an adapter added time; none if there are none.
  StringId tracer_slice;

 private:
  std::vector<bool> tracer_threads_;
};

}  // namespace weft::explain
