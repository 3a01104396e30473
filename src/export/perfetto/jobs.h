#pragma once

#include <cstddef>
#include <deque>
#include <functional>

#include "trace/table.h"

namespace weft::perfetto {

/// What is still to be encoded, in order. It goes a step at a time, so that encoding can pause
/// whenever a batch of packets is full.
class Jobs {
 public:
  /// Has `step` called with each number below `steps`.
  void add(size_t steps, std::function<void(size_t)> step) {
    if (steps != 0) jobs_.push_back({steps, std::move(step)});
    steps_ += steps;
  }
  void add(std::function<void()> step) {
    add(1, [step = std::move(step)](size_t) { step(); });
  }
  template <typename Row, typename Step>
  void add_for_rows(const Table<Row>& table, const Step& step) {
    add(table.size(), [&table, step](size_t index) { step(table[Id<Row>(index)]); });
  }

  size_t steps_left() const { return steps_; }
  void step() {
    --steps_;
    Job& job = jobs_.front();
    job.step(job.done++);
    if (job.done == job.steps) jobs_.pop_front();
  }

 private:
  struct Job {
    size_t steps;
    std::function<void(size_t)> step;
    size_t done = 0;
  };

  std::deque<Job> jobs_;
  size_t steps_ = 0;
};

}  // namespace weft::perfetto
