#include "adapters/opencl/tracker.h"

#include <utility>

namespace weft::opencl {
namespace {

// Bounds the memory for a program that never releases its events.
constexpr size_t kMostEvents = 16384;

}  // namespace

std::shared_ptr<Queue> Tracker::add_queue(cl_command_queue id,
                                          std::optional<QueueProperties> asked_for) {
  const auto device = info<cl_device_id>(driver.clGetCommandQueueInfo, id, CL_QUEUE_DEVICE);
  if (device == nullptr) return nullptr;
  const auto flags =
      info<cl_command_queue_properties>(driver.clGetCommandQueueInfo, id, CL_QUEUE_PROPERTIES);
  const bool in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  auto queue = std::make_shared<Queue>(std::make_shared<Engine>(Device::of(device)), in_order,
                                       std::move(asked_for));
  const std::lock_guard lock(mutex_);
  return queues_.try_emplace(id, HeldQueue{std::move(queue)}).first->second.queue;
}

std::shared_ptr<Queue> Tracker::find(cl_command_queue id) {
  const std::lock_guard lock(mutex_);
  const auto found = queues_.find(id);
  return found != queues_.end() ? found->second.queue : nullptr;
}

std::shared_ptr<Queue> Tracker::queue(cl_command_queue id) {
  auto known = find(id);
  return known ? std::move(known) : add_queue(id, std::nullopt);
}

void Tracker::retain(cl_command_queue id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = queues_.find(id); found != queues_.end()) ++found->second.references;
}

void Tracker::release(cl_command_queue id) {
  const std::lock_guard lock(mutex_);
  const auto found = queues_.find(id);
  if (found == queues_.end() || --found->second.references > 0) return;
  found->second.queue->abandon_tasks();
  queues_.erase(found);
}

TaskList Tracker::predecessors(const Queue& queue, Ordering ordering, WaitList events) {
  const std::lock_guard lock(mutex_);
  TaskList tasks = queue.predecessors(ordering, !events.empty());
  merge_tasks_locked(tasks, events);
  return tasks;
}

void Tracker::add_task(Queue& queue, const std::shared_ptr<Task>& task, cl_event event) {
  const std::lock_guard lock(mutex_);
  queue.add_task(task);
  if (event == nullptr) return;
  task->set_held(true);
  add_event_locked(event,
                   {.tasks = {task}, .is_task = true, .hides_profiling = queue.hides_profiling()});
}

void Tracker::add_other(Queue& queue, Ordering ordering, TaskList after, cl_event event) {
  const std::lock_guard lock(mutex_);
  keep_newest(after);
  queue.add_other(ordering, after);
  if (event == nullptr) return;
  add_event_locked(event, {.tasks = std::move(after), .hides_profiling = queue.hides_profiling()});
}

void Tracker::add_event_locked(cl_event event, HeldEvent held) {
  if (events_.size() >= kMostEvents) {
    std::erase_if(events_, [&](const auto& entry) {
      const bool is_old = events_added_ - entry.second.serial > kMostEvents / 2;
      if (is_old) entry.second.let_go();
      return is_old;
    });
  }
  held.serial = events_added_++;
  events_.insert_or_assign(event, std::move(held));
}

void Tracker::HeldEvent::let_go() const {
  if (is_task) tasks.front()->set_held(false);
}

void Tracker::retain(cl_event event) {
  const std::lock_guard lock(mutex_);
  if (const auto found = events_.find(event); found != events_.end()) ++found->second.references;
}

void Tracker::release(cl_event event) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(event);
  if (found == events_.end() || --found->second.references > 0) return;
  found->second.let_go();
  events_.erase(found);
}

bool Tracker::hides_profiling(cl_event event) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = events_.find(event);
    if (found != events_.end()) return found->second.hides_profiling;
  }
  const auto queue =
      find(info<cl_command_queue>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE));
  return queue && queue->hides_profiling();
}

void Tracker::merge_tasks_locked(TaskList& tasks, WaitList events) const {
  for (cl_event event : events) {
    if (const auto found = events_.find(event); found != events_.end()) {
      tasks.insert(tasks.end(), found->second.tasks.begin(), found->second.tasks.end());
    }
  }
  Task::remove_repeats(tasks);
}

TaskList Tracker::tasks_of(WaitList events) {
  const std::lock_guard lock(mutex_);
  TaskList tasks;
  merge_tasks_locked(tasks, events);
  return tasks;
}

TaskList Tracker::tasks_of(const Queue& queue) {
  const std::lock_guard lock(mutex_);
  return queue.unawaited();
}

void Tracker::begin_wait(TaskList tasks) {
  const std::lock_guard lock(mutex_);
  for (const auto& task : Task::outstanding(std::move(tasks))) task->wait();
}

void Tracker::learn_of(TaskList tasks) {
  std::unique_lock lock(mutex_);
  tasks = Task::outstanding(std::move(tasks));
  lock.unlock();
  std::erase_if(tasks, [](const auto& task) { return !runs().record_if_ended(task->run()); });
  lock.lock();
  for (const auto& task : tasks) task->done();
}

}  // namespace weft::opencl
