#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "base/units.h"

namespace weft {

/// Takes the events of all CPUs up to `until`, in order of time. `peek(cpu)` gives the time of the
/// next event of an element of `cpus`, if it has one, and `take(cpu)` consumes that event.
template <typename Cpu, typename Peek, typename Take>
void merge_by_time(std::vector<Cpu>& cpus, Timestamp until, Peek peek, Take take) {
  using Entry = std::pair<Timestamp, Cpu*>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
  for (Cpu& cpu : cpus) {
    if (const std::optional<Timestamp> time = peek(cpu)) waiting.emplace(*time, &cpu);
  }
  while (!waiting.empty() && waiting.top().first <= until) {
    Cpu& cpu = *waiting.top().second;
    waiting.pop();
    const Timestamp limit = waiting.empty() ? until : std::min(until, waiting.top().first);
    std::optional<Timestamp> time;
    do {
      take(cpu);
      time = peek(cpu);
    } while (time && *time <= limit);
    if (time) waiting.emplace(*time, &cpu);
  }
}

}  // namespace weft
