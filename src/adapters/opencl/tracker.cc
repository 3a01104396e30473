#include "adapters/opencl/tracker.h"

#include <algorithm>
#include <utility>

#include "adapters/opencl/watcher.h"

namespace weft::opencl {
namespace {

// Bounds the memory for a program that never waits.
constexpr size_t kMostUnawaited = 4096;
// Where commands overtake each other or fail, finished ones lie behind unfinished ones.
constexpr Runs::Effort kThorough{.most_unfinished = 256};
constexpr Runs::Effort kOldestOnly{.most_unfinished = 1};
constexpr Runs::Effort kOldestOrFailed{.most_unfinished = 1, .asks_status = true};
// So many runs in one queue may all have failed, with nobody there to hear of it.
constexpr size_t kSuspiciouslyMany = 1024;

// With two runs, a program that paces itself finds the older one finished.
bool is_time_to_collect(size_t runs) { return runs == 2 || runs % 64 == 0; }

}  // namespace

void Tracker::add_queue(cl_command_queue id, std::optional<QueueProperties> asked_for) {
  const auto device_id = info<cl_device_id>(driver.clGetCommandQueueInfo, id, CL_QUEUE_DEVICE);
  if (device_id == nullptr) return;
  const auto flags =
      info<cl_command_queue_properties>(driver.clGetCommandQueueInfo, id, CL_QUEUE_PROPERTIES);
  const bool in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  Device& device = Device::of(device_id);
  // Not at the first command: by then, a program may have forbidden itself new threads.
  rouse_watcher();

  const std::lock_guard lock(mutex_);
  if (queues_by_id_.find(id) != nullptr) return;
  queues_.remove_if([](const Queue& queue) { return queue.references + queue.users == 0; });
  queues_by_id_.set(id, &queues_.emplace_back(device, in_order, std::move(asked_for)));
}

Queue* Tracker::find_or_add(Lock& lock, cl_command_queue id) {
  if (Queue* known = queues_by_id_.find(id)) return known;
  lock.unlock();
  add_queue(id, std::nullopt);
  lock.lock();
  return queues_by_id_.find(id);
}

std::optional<QueueProperties> Tracker::asked_for(cl_command_queue id) {
  const std::lock_guard lock(mutex_);
  const Queue* queue = queues_by_id_.find(id);
  return queue != nullptr ? queue->asked_for() : std::nullopt;
}

void Tracker::retain(cl_command_queue id) {
  Lock lock(mutex_);
  if (Queue* queue = queues_by_id_.find(id)) ++queue->references;
}

void Tracker::release(cl_command_queue id) {
  Lock lock(mutex_);
  Queue* queue = queues_by_id_.find(id);
  if (queue == nullptr || --queue->references > 0) return;
  queues_by_id_.erase(id);
  while (Task* task = queue->unawaited.front()) tasks_.abandon(*task);
  tasks_.write();
  // The release flushes it.
  runs_.call_back_at_end(lock, *queue, on_flushed_end);
}

// Any release may be the last, after which the handle can be another kernel's.
void Tracker::release(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  kernel_names_.erase(kernel);
}

const char* Tracker::name_of(Lock& lock, cl_kernel kernel) {
  if (const char* known = kernel_names_.find(kernel)) return known;
  lock.unlock();
  std::string name = text_info(driver.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  lock.lock();
  if (name.empty()) return "invalid kernel";
  const char* kept = names_.insert(std::move(name)).first->c_str();
  kernel_names_.set(kernel, kept);
  return kept;
}

Submission Tracker::submit(cl_command_queue id, WaitList events, Command& command) {
  weft_command& description = command.description;
  Lock lock(mutex_);
  Queue* queue = find_or_add(lock, id);
  if (queue == nullptr) return {};
  if (description.name == nullptr) description.name = name_of(lock, command.kernel);
  description.device = queue->engine().device().handle();

  const TaskList* after = &queue->predecessors(Ordering::kPlain, !events.empty());
  if (!events.empty()) {
    predecessors_ = *after;
    merge_tasks_locked(predecessors_, events);
    after = &predecessors_;
  }
  Task& task = tasks_.create(description, *after);
  Run& run = runs_.create(*queue, description.name);
  run.task = task.handle;
  task.run = &run;
  run.blocking = command.blocking;
  if (command.blocking) {
    tasks_.wait(task.ref());
    tasks_.write();
  }
  submitted_since_look_ = true;
  const bool timed = queue->times_next_call();
  lock.unlock();

  rouse_watcher();
  if (timed) run.call_began_ns = weft_now_ns();
  return {&task, &run};
}

void Tracker::accepted(Submission submission, cl_event event, bool program_has_event) {
  Task& task = *submission.task;
  Run& run = *submission.run;
  Queue& queue = *run.queue;
  if (run.call_began_ns != 0) run.call_returned_ns = weft_now_ns();
  if (program_has_event) driver.clRetainEvent(event);

  Lock lock(mutex_);
  runs_.add(run, event);
  queue.add_task(task);
  if (program_has_event) {
    task.held = true;
    events_.add(event, true, queue.hides_profiling()).tasks.push_back(task.ref());
    tasks_.write();
  }
  if (run.blocking) {
    end_locked(task.ref(), CL_COMPLETE);
    return write_and_collect(lock);
  }
  if (queue.unawaited.size() > kMostUnawaited) {
    tasks_.abandon(*queue.unawaited.front());
    tasks_.write();
  }
  if (is_time_to_collect(queue.runs.size())) runs_.collect(lock, queue, kOldestOnly);
}

void Tracker::refused(Submission submission, cl_int status) {
  WEFT_LOG("opencl", WEFT_ERROR, "%s was refused with error %d", submission.run->name, status);
  const std::lock_guard lock(mutex_);
  runs_.discard(*submission.run);
  tasks_.abandon(*submission.task);
  tasks_.write();
}

TaskList Tracker::predecessors(cl_command_queue id, Ordering ordering, WaitList events) {
  Lock lock(mutex_);
  const Queue* queue = find_or_add(lock, id);
  if (queue == nullptr) return {};
  TaskList tasks = queue->predecessors(ordering, !events.empty());
  merge_tasks_locked(tasks, events);
  return tasks;
}

void Tracker::add_other(cl_command_queue id, Ordering ordering, TaskList after, cl_event event) {
  const std::lock_guard lock(mutex_);
  Queue* queue = queues_by_id_.find(id);
  if (queue == nullptr) return;
  keep_newest(after);
  queue->add_other(ordering, after);
  if (event == nullptr) return;
  events_.add(event, false, queue->hides_profiling()).tasks = std::move(after);
  tasks_.write();
}

void Tracker::retain(cl_event event) {
  const std::lock_guard lock(mutex_);
  if (HeldEvent* held = events_.find(event)) ++held->references;
}

void Tracker::release(cl_event event) {
  const std::lock_guard lock(mutex_);
  events_.release(event);
  tasks_.write();
}

HeldEvent Tracker::copy_of(cl_event event) {
  const std::lock_guard lock(mutex_);
  const HeldEvent* held = events_.find(event);
  return held != nullptr ? *held : HeldEvent();
}

bool Tracker::holds(cl_event event) {
  const std::lock_guard lock(mutex_);
  return runs_.holds(event);
}

bool Tracker::hides_profiling(cl_event event) {
  Lock lock(mutex_);
  if (const HeldEvent* held = events_.find(event)) return held->hides_profiling;
  lock.unlock();
  const auto id = info<cl_command_queue>(driver.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
  lock.lock();
  const Queue* queue = queues_by_id_.find(id);
  return queue != nullptr && queue->hides_profiling();
}

void Tracker::merge_tasks_locked(TaskList& tasks, WaitList events) {
  for (cl_event event : events) {
    if (const HeldEvent* held = events_.find(event)) {
      tasks.insert(tasks.end(), held->tasks.begin(), held->tasks.end());
    }
  }
  if (tasks.size() > 1) remove_repeats(tasks);
}

TaskList Tracker::begin_wait(WaitList events) {
  const std::lock_guard lock(mutex_);
  TaskList tasks;
  merge_tasks_locked(tasks, events);
  for (const TaskRef task : tasks) tasks_.wait(task);
  tasks_.write();
  return tasks;
}

// A command may fail while those before it still run.
void Tracker::end_locked(TaskRef task, cl_int status) {
  const auto end_run = [this](const Task& ended) {
    if (ended.run->task.id == ended.handle.id) runs_.note_end(*ended.run);
  };
  if (status == CL_COMPLETE) {
    tasks_.end_with_predecessors(task, end_run);
  } else if (Task* failed = task.get()) {
    tasks_.end(*failed, end_run);
  }
}

void Tracker::write_and_collect(Lock& lock) {
  tasks_.write();
  runs_.collect_ended(lock);
}

void Tracker::learn_of(const TaskList& tasks, cl_int status) {
  Lock lock(mutex_);
  for (const TaskRef task : tasks) end_locked(task, status);
  write_and_collect(lock);
}

void Tracker::learn_of(cl_event event, cl_int status) {
  Lock lock(mutex_);
  const HeldEvent* held = events_.find(event);
  // A marker that fails does not tell which of its tasks have ended.
  if (held == nullptr || (status != CL_COMPLETE && !held->is_task)) return;
  for (const TaskRef task : held->tasks) end_locked(task, status);
  write_and_collect(lock);
}

uint64_t Tracker::begin_finish(cl_command_queue id) {
  const std::lock_guard lock(mutex_);
  Queue* queue = queues_by_id_.find(id);
  if (queue == nullptr) return 0;
  for (Task* task = queue->unawaited.back(); task != nullptr; task = task->previous) {
    if (!task->waited) tasks_.wait(task->ref());
  }
  tasks_.write();
  return queue->tasks_added();
}

void Tracker::end_finish(cl_command_queue id, uint64_t tasks_before, cl_int status) {
  Lock lock(mutex_);
  Queue* queue = queues_by_id_.find(id);
  if (queue == nullptr) return;
  if (status != CL_SUCCESS) return runs_.collect(lock, *queue, kOldestOrFailed);

  for (Task* task = nullptr;
       (task = queue->unawaited.front()) != nullptr && task->number < tasks_before;) {
    end_locked(task->ref(), CL_COMPLETE);
  }
  runs_.note_ends(*queue, tasks_before);  // those of abandoned tasks
  write_and_collect(lock);
}

void Tracker::flush(cl_command_queue id) {
  Lock lock(mutex_);
  if (Queue* queue = queues_by_id_.find(id)) runs_.call_back_at_end(lock, *queue, on_flushed_end);
}

void Tracker::on_flushed_end(cl_event event, cl_int, void* run) {
  unnoticed([event, &ended = *static_cast<Run*>(run), &self = tracker()] {
    Lock lock(self.mutex_);
    if (ended.event != event) return;  // It has been collected.
    self.runs_.note_end(ended);
    if (ended.queue->in_order()) {
      self.runs_.collect_ended(lock);
    } else {
      self.runs_.collect(lock, *ended.queue, kThorough);
    }
  });
}

void Tracker::collect_all(Lock& lock, Runs::Effort effort) {
  for (Queue& queue : queues_) {
    ++queue.users;
    runs_.collect(lock, queue, effort);
    if (queue.runs.size() >= kSuspiciouslyMany) runs_.collect(lock, queue, kOldestOrFailed);
    queue.time_some_calls();
    --queue.users;
  }
}

void Tracker::after_fork(bool in_child) {
  if (in_child) runs_.leave_deferral_to_parent();
  mutex_.unlock();
}

bool Tracker::look_for_runs() {
  Lock lock(mutex_);
  collect_all(lock, kThorough);
  const auto may_hide_finished_runs = [](const Queue& queue) {
    return !queue.in_order() && queue.runs.size() > kThorough.most_unfinished;
  };
  if (std::ranges::none_of(queues_, may_hide_finished_runs)) runs_.renew_deferral();
  return std::exchange(submitted_since_look_, false) || runs_.any_uncollected();
}

void Tracker::look_for_last_runs() {
  Lock lock(mutex_);
  collect_all(lock, {.most_unfinished = SIZE_MAX});
  runs_.end_deferral_for_good();
}

}  // namespace weft::opencl
