#include "adapters/opencl/submission.h"

#include <weft/weft.h>

#include <charconv>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

namespace weft::opencl {
namespace {

constexpr cl_uint kMostDimensions = 3;

/// "640x480"
class SizeText {
 public:
  SizeText(const size_t* sizes, cl_uint dimensions) {
    if (sizes == nullptr) return;
    char* end = text_;
    for (const size_t size : std::span(sizes, dimensions)) {
      if (end != text_) *end++ = 'x';
      end = std::to_chars(end, std::end(text_), size).ptr;
    }
    *end = '\0';
  }

  const char* c_str() const { return text_; }

 private:
  char text_[kMostDimensions * 21 + 1] = "auto";
};

weft_task create_task(const Kernel& kernel) {
  const weft_task task = weft_task_create_as(kernel.name.c_str(), WEFT_TASK_COMPUTE);
  if (kernel.global_size == nullptr || kernel.dimensions > kMostDimensions) return task;
  const std::span global(kernel.global_size, kernel.dimensions);
  WEFT_TASK_ARGS(task,
                 WEFT_INT("work_items",
                          std::reduce(global.begin(), global.end(), size_t{1}, std::multiplies())),
                 WEFT_STR("global_size", SizeText(kernel.global_size, kernel.dimensions).c_str()),
                 WEFT_STR("local_size", SizeText(kernel.local_size, kernel.dimensions).c_str()));
  return task;
}

weft_task create_task(const Transfer& transfer) {
  const weft_task task = weft_task_create_as(transfer.name, WEFT_TASK_TRANSFER);
  if (transfer.bytes != 0) WEFT_TASK_ARGS(task, WEFT_INT("bytes", transfer.bytes));
  return task;
}

}  // namespace

Submission::Submission(std::shared_ptr<Queue> queue, WaitList events, const Work& work)
    : queue_(std::move(queue)) {
  Device& device = queue_->engine()->device();
  device.clock().sync_with_timer();

  const weft_task handle = std::visit(
      [&](const auto& command) {
        name_ = command.name;
        return create_task(command);
      },
      work);
  task_ = std::make_shared<Task>(handle, tracker().predecessors(*queue_, Ordering::kPlain, events));
  for (const auto& earlier : task_->after()) weft_task_depend(handle, earlier->handle());
  weft_task_submit(handle, device.handle());

  const auto* transfer = std::get_if<Transfer>(&work);
  blocking_ = transfer != nullptr && transfer->blocking != CL_FALSE;
  if (blocking_) tracker().begin_wait({task_});
  began_ns_ = weft_now_ns();
}

void Submission::accepted(cl_event event, bool program_has_event) {
  const uint64_t returned_ns = weft_now_ns();
  if (program_has_event) driver.clRetainEvent(event);
  task_->set_run(Tracker::runs().watch({.event = EventReference(event),
                                        .task = task_->handle(),
                                        .name = std::move(name_),
                                        .engine = queue_->engine(),
                                        .blocking = blocking_,
                                        .enqueue_began_ns = began_ns_,
                                        .enqueue_returned_ns = returned_ns}));
  tracker().add_task(*queue_, task_, program_has_event ? event : nullptr);
  if (blocking_) tracker().learn_of({task_});
}

void Submission::refused(cl_int status) {
  WEFT_LOG("opencl", WEFT_ERROR, "%s was refused with error %d", name_.c_str(), status);
  task_->abandon();  // No other thread knows of it.
}

}  // namespace weft::opencl
