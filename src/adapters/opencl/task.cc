#include "adapters/opencl/task.h"

#include <algorithm>
#include <utility>

namespace weft::opencl {

void keep_newest(TaskList& list) {
  constexpr ptrdiff_t kMostCarried = 64;
  if (std::ssize(list) > kMostCarried) list.erase(list.begin(), list.end() - kMostCarried);
}

void Task::remove_repeats(TaskList& tasks) {
  ++walk_;
  std::erase_if(tasks, [](const auto& task) { return task->seen_in_this_walk(); });
}

TaskList Task::outstanding(TaskList tasks) {
  ++walk_;
  TaskList found;
  while (!tasks.empty()) {
    std::shared_ptr<Task> task = std::move(tasks.back());
    tasks.pop_back();
    if (task->done_ || task->released_ || task->seen_in_this_walk()) continue;
    tasks.insert(tasks.end(), task->after_.begin(), task->after_.end());
    found.push_back(std::move(task));
  }
  std::ranges::reverse(found);
  return found;
}

void Task::wait() {
  if (!std::exchange(waited_, true)) weft_task_wait(handle_);
}

void Task::done() {
  if (!std::exchange(done_, true) && !released_) weft_task_done(handle_);
  abandon();
}

void Task::abandon() {
  abandoned_ = true;
  after_ = TaskList();
  release_if_unused();
}

void Task::set_held(bool held) {
  held_ = held;
  release_if_unused();
}

void Task::release_if_unused() {
  if (abandoned_ && !held_ && !std::exchange(released_, true)) weft_task_release(handle_);
}

}  // namespace weft::opencl
