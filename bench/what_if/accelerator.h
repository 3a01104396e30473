#pragma once

#include <weft/weft.h>

#include <future>

#include "stream.h"
#include "threads.h"

namespace what_if {

struct Task {
  weft_task handle;
  std::shared_future<void> finished;

  /// Blocks the host until the task has finished.
  void wait() const;
};

/// One engine of a simulated accelerator. It runs tasks in the order of their submission, on a
/// thread that sleeps for the time of each.
class Engine {
 public:
  Engine(const char* name, weft_task_kind kind);

  /// Queues a stage as a task of the frame. It does not start until `after` has finished.
  Task submit(const Frame& frame, const Stage& stage, const Task* after = nullptr);

 private:
  weft_task_kind kind_;
  weft_device device_;
  weft_engine handle_;
  Workers<std::function<void()>> runner_;
};

}  // namespace what_if
