#include "adapters/opencl/task.h"

#include <algorithm>

namespace weft::opencl {

void remove_repeats(TaskList& list) {
  std::ranges::sort(list, {}, [](TaskRef task) { return task.handle.id; });
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

void keep_newest(TaskList& list) {
  constexpr ptrdiff_t kMostCarried = 64;
  if (std::ssize(list) > kMostCarried) list.erase(list.begin(), list.end() - kMostCarried);
}

Task& Tasks::create(weft_command& command, const TaskList& after) {
  Task& task = pool_.take();
  task.waited = task.done = task.abandoned = task.held = false;
  if (!after.empty()) task.after = after.front();
  if (after.size() > 1) task.also_after.assign(after.begin() + 1, after.end());
  command.after = task.after.handle;
  task.handle = weft_task_enqueue(&command);
  for (const TaskRef earlier : task.also_after) weft_task_depend(task.handle, earlier.handle);
  return task;
}

void Tasks::wait(TaskRef task) {
  walk(task, &Task::waited, [this](Task& awaited) {
    awaited.waited = true;
    waited_.add(awaited.handle);
  });
}

void Tasks::abandon(Task& task) {
  stop_expecting_wait(task);
  if (!task.held) release(task, released_);
}

void Tasks::let_go(Task& task) {
  task.held = false;
  if (task.abandoned) release(task, released_);
}

void Tasks::write() {
  waited_.write();
  done_.write();
  done_and_released_.write();
  released_.write();
}

void Tasks::stop_expecting_wait(Task& task) {
  task.abandoned = true;
  task.after = {};
  task.also_after.clear();
  if (task.list != nullptr) task.list->remove(task);
}

void Tasks::release(Task& task, Batch& batch) {
  batch.add(task.handle);
  task.handle = {};
  pool_.give_back(task);
}

}  // namespace weft::opencl
