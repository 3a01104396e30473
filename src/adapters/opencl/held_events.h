#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "adapters/opencl/driver.h"
#include "adapters/opencl/task.h"

namespace weft::opencl {

/// An event that the program has a reference to.
struct HeldEvent {
  TaskList tasks;  // its own task, or those that a marker waits for
  bool is_task = false;
  bool hides_profiling = false;
  uint64_t serial = 0;
  size_t references = 1;
};

/// The program's newest events. The tracker's lock guards it.
class HeldEvents {
 public:
  explicit HeldEvents(Tasks& tasks) : tasks_(tasks) {}

  /// The caller fills in its tasks.
  HeldEvent& add(cl_event event, bool is_task, bool hides_profiling);
  /// Null if it is not known.
  HeldEvent* find(cl_event event);
  void release(cl_event event);

 private:
  using Map = std::unordered_map<cl_event, HeldEvent>;

  void let_go(const HeldEvent& held);

  Tasks& tasks_;
  Map events_;
  std::vector<Map::node_type> spare_;  // so that a command allocates nothing
  uint64_t added_ = 0;
};

}  // namespace weft::opencl
