#include "adapters/opencl/queue.h"

#include <algorithm>

namespace weft::opencl {
namespace {

// Bounds the memory for a program that never waits.
constexpr size_t kMostUnawaited = 4096;

// Waiting for a task is also waiting for those that it depends on.
void remove_implied(TaskList& list, const Task& by) {
  std::erase_if(list, [&](const auto& task) {
    return std::ranges::find(by.after(), task) != by.after().end();
  });
}

}  // namespace

TaskList Queue::predecessors(Ordering ordering, bool has_wait_list) const {
  const bool waits_for_all = in_order_ || (ordering != Ordering::kPlain && !has_wait_list);
  return waits_for_all ? last_ : barrier_;
}

void Queue::add_task(const std::shared_ptr<Task>& task) {
  remove_implied(last_, *task);
  last_.push_back(task);
  keep_newest(last_);

  unawaited_.push_back(task);
  while (!unawaited_.empty() &&
         (unawaited_.front()->is_done() || unawaited_.size() > kMostUnawaited)) {
    unawaited_.front()->abandon();
    unawaited_.pop_front();
  }
}

void Queue::add_other(Ordering ordering, const TaskList& after) {
  last_.insert(last_.end(), after.begin(), after.end());
  Task::remove_repeats(last_);
  keep_newest(last_);
  if (ordering == Ordering::kBarrier) barrier_ = after;
}

void Queue::abandon_tasks() {
  for (const auto& task : unawaited_) task->abandon();
  unawaited_.clear();
}

}  // namespace weft::opencl
