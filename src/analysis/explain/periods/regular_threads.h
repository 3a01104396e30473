// The threads that wake regularly, and their frames. base/rhythm has the method.
#pragma once

#include <optional>
#include <vector>

#include "analysis/explain/index.h"
#include "base/rhythm/choice.h"

namespace weft::explain {

struct RegularThread {
  ThreadId thread;
  rhythm::Loop loop;
  std::vector<rhythm::Frame> frames;
  /// The trace ends long after the last of `frames` should have.
  bool is_last_open = false;
  /// It sleeps for the same time, whatever its work took.
  bool sleeps_evenly = false;
};

/// Of the threads that are `wanted`. It needs only the index's states and CPUs.
std::vector<RegularThread> find_regular_threads(const Index& index,
                                                const std::vector<bool>& wanted);

}  // namespace weft::explain
