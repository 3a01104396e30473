#pragma once

#include <compare>

#include "trace/rows.h"

namespace weft::explain {

/// Where time passes: on a thread, or in a task, on whichever engines run it.
struct Lane {
  ThreadId thread;
  TaskId task;

  explicit operator bool() const { return thread || task; }
  auto operator<=>(const Lane&) const = default;
};

/// A node of the graph. With no lane, it is a time on the clock.
struct Moment {
  Lane lane;
  Timestamp ts;

  auto operator<=>(const Moment&) const = default;
};

}  // namespace weft::explain
