#include "accelerator.h"

#include <sys/mman.h>

#include <new>

namespace planted {
namespace {

weft_device npu() { return weft_device_open("npu"); }

}  // namespace

Accelerator& Accelerator::in_shared_memory() {
  void* memory =
      mmap(nullptr, sizeof(Accelerator), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *new (memory) Accelerator;
}

void Accelerator::JobQueue::push(const Job& job) {
  lock_.acquire();
  jobs_[pushed_++ % jobs_.size()] = job;
  lock_.release();
  count_.release();
}

Accelerator::Job Accelerator::JobQueue::pop() {
  count_.acquire();
  lock_.acquire();
  const Job job = jobs_[popped_++ % jobs_.size()];
  lock_.release();
  return job;
}

void Accelerator::start(int engines, Reporting reporting, int64_t operator_ns) {
  engines_ = engines;
  reporting_ = reporting;
  operator_ns_ = operator_ns;
  start_thread("dma", [this, engine = weft_engine_open(npu(), "dma")] { serve_copy(engine); });
  for (int i = 0; i < engines; ++i) {
    const std::string name = "core" + std::to_string(i);
    start_thread(name,
                 [this, engine = weft_engine_open(npu(), name.c_str())] { serve_compute(engine); });
  }
}

void Accelerator::infer(std::span<const Frame> frames) {
  Semaphore finished;
  Job job{.task = weft_task_create_as("upload", WEFT_TASK_TRANSFER),
          .then = weft_task_create("network"),
          .finished = &finished};
  for (const Frame& frame : frames) {
    if (frame.plant.cause != Cause::kNone) job.plant = frame.plant;
    weft_task_add_frame(job.task, frame.handle);
    weft_task_add_frame(job.then, frame.handle);
  }
  weft_task_depend(job.then, job.task);
  weft_task_submit(job.task, npu());
  weft_task_submit(job.then, npu());
  copies_.push(job);
  weft_task_wait(job.then);
  finished.acquire();
  weft_task_done(job.then);
  weft_task_release(job.task);
  weft_task_release(job.then);
}

void Accelerator::submit_bulk(int64_t ns) {
  for (int i = 0; i < engines_; ++i) {
    const Job job{.task = weft_task_create("bulk"), .bulk_ns = ns};
    weft_task_submit(job.task, npu());
    networks_.push(job);
  }
}

void Accelerator::run(weft_task task, weft_engine engine, int64_t ns,
                      std::span<const Operator> operators) const {
  if (reporting_ == Reporting::kThreads) {
    weft_task_start(task, engine);
    {
      WEFT_TASK_SCOPE(task);
      sleep_for(ns);
      for (const Operator& op : operators) {
        WEFT_SCOPE_DYNAMIC("npu", op.name);
        sleep_for(op.ns);
      }
    }
    return weft_task_finish(task, engine);
  }

  // Like hardware, it keeps its own time, however late this thread wakes.
  const int64_t start = now();
  int64_t end = start + ns;
  if (!operators.empty()) {
    const int64_t second = end + operators[0].ns;
    const int64_t third = second + operators[1].ns;
    const weft_clock clock = weft_clock_host();
    WEFT_SLICE_AT(task, engine, clock, end, second, "npu", "conv1");
    WEFT_SLICE_AT(task, engine, clock, second, third, "npu", "conv2");
    end = third + operators[2].ns;
    WEFT_SLICE_AT(task, engine, clock, third, end, "npu", "softmax");
  }
  sleep_for(end - now());
  weft_task_run_at(task, engine, weft_clock_host(), start, end);
}

void Accelerator::serve_copy(weft_engine engine) {
  Job job = copies_.pop();
  run(job.task, engine, 200 * kUs + job.plant.at(Cause::kTransfer));
  job.task = job.then;
  networks_.push(job);
}

void Accelerator::serve_compute(weft_engine engine) {
  const Job job = networks_.pop();
  if (job.bulk_ns != 0) return run(job.task, engine, job.bulk_ns);
  sleep_for(job.plant.at(Cause::kDispatch));
  const Operator operators[] = {{"conv1", operator_ns_},
                                {"conv2", operator_ns_ + job.plant.at(Cause::kOperator)},
                                {"softmax", operator_ns_ / 2}};
  run(job.task, engine, 0, operators);
  sleep_for(job.plant.at(Cause::kCompletion));
  job.finished->release();
}

}  // namespace planted
