#include "adapters/opencl/queue.h"

#include <algorithm>

namespace weft::opencl {

const TaskList& Queue::predecessors(Ordering ordering, bool has_wait_list) const {
  const bool waits_for_all = in_order_ || (ordering != Ordering::kPlain && !has_wait_list);
  return waits_for_all ? last_ : barrier_;
}

void Queue::add_task(Task& task) {
  task.number = tasks_added_++;
  unawaited.push_back(task);

  // Waiting for a task is also waiting for those that it depends on.
  if (last_.size() == 1 && task.after == last_.front()) {
    last_.front() = task.ref();
    return;
  }
  std::erase_if(last_, [&](TaskRef other) { return task.depends_on(other); });
  last_.push_back(task.ref());
  keep_newest(last_);
}

void Queue::add_other(Ordering ordering, const TaskList& after) {
  last_.insert(last_.end(), after.begin(), after.end());
  remove_repeats(last_);
  keep_newest(last_);
  if (ordering == Ordering::kBarrier) barrier_ = after;
}

bool Queue::times_next_call() {
  // A prime, so that each command of a loop gets its turn.
  constexpr uint64_t kOneIn = 31;
  if (calls_to_time_ == 0) return tasks_added_ % kOneIn == 0;
  --calls_to_time_;
  return true;
}

void Queue::time_some_calls() { calls_to_time_ = std::max(calls_to_time_, 4U); }

}  // namespace weft::opencl
