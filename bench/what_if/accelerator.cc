#include "accelerator.h"

#include <memory>

namespace what_if {
namespace {

/// More tasks than any pipeline has in flight, so that submitting never blocks.
constexpr size_t kCommandSlots = 64;

}  // namespace

void Task::wait() const {
  weft_task_wait(handle);
  finished.wait();
  weft_task_done(handle);
}

Engine::Engine(const char* name, weft_task_kind kind)
    : kind_(kind),
      device_(weft_device_open("npu")),
      handle_(weft_engine_open(device_, name)),
      runner_(name, {.queue = kCommandSlots}, [](const auto& command) { command(); }) {}

Task Engine::submit(const Frame& frame, const Stage& stage, const Task* after) {
  WEFT_FRAME_SCOPE(frame.handle);
  const weft_task task = weft_task_create_as(stage.name, kind_);
  if (after != nullptr) weft_task_depend(task, after->handle);
  weft_task_submit(task, device_);

  const auto finish = std::make_shared<std::promise<void>>();
  const std::shared_future<void> finished = finish->get_future();
  runner_.give([this, task, finish, time = stage.time_for(frame.number),
                input = after != nullptr ? after->finished : std::shared_future<void>()] {
    if (input.valid()) input.wait();
    weft_task_start(task, handle_);
    std::this_thread::sleep_for(time);
    weft_task_finish(task, handle_);
    finish->set_value();
  });
  return {task, finished};
}

}  // namespace what_if
