#include "adapters/opencl/runs.h"

#include <span>
#include <utility>

namespace weft::opencl {
namespace {

/// Runs that are asked about between two takings of the lock.
constexpr size_t kBatchSize = 64;

cl_ulong profiled(cl_event event, cl_profiling_info which) {
  return info<cl_ulong>(driver.clGetEventProfilingInfo, event, which);
}

}  // namespace

/// What the driver says of a run. It is asked outside the lock, and uses only what never changes.
struct Runs::Question {
  Run* run;
  cl_int status;
  cl_ulong start;  // zero if there are no times
  cl_ulong end;

  bool has_ended() const { return status <= CL_COMPLETE; }

  void ask(bool asks_status) {
    status = CL_COMPLETE;
    if (ask_times()) return;
    status = asks_status ? info<cl_int>(driver.clGetEventInfo, run->event,
                                        CL_EVENT_COMMAND_EXECUTION_STATUS)
                         : CL_RUNNING;
    if (status == CL_COMPLETE) ask_times();
  }

  [[gnu::always_inline]] bool ask_times() {
    end = profiled(run->event, CL_PROFILING_COMMAND_END);
    start = end != 0 ? profiled(run->event, CL_PROFILING_COMMAND_START) : 0;
    if (start > end) start = 0;
    if (start != 0 && run->call_began_ns != 0) tie_clock();
    return start != 0;
  }

  void tie_clock() const {
    run->queue->engine().device().clock().sync(
        {.call_began_ns = run->call_began_ns,
         .call_returned_ns = run->call_returned_ns,
         .seen_ended_ns = run->blocking ? run->call_returned_ns : weft_now_ns(),
         .queued = profiled(run->event, CL_PROFILING_COMMAND_QUEUED),
         .start = start,
         .end = end});
  }
};

Run& Runs::create(Queue& queue, const char* name) {
  Run& run = pool_.take();
  run.name = name;
  run.queue = &queue;
  run.call_began_ns = 0;
  run.recorded = run.has_callback = false;
  ++queue.users;
  // From before the call, since the command may run, and the process die, within it.
  if (uncollected_++ == 0 && defers_) weft_deferral_begin();
  return run;
}

void Runs::add(Run& run, cl_event event) {
  run.event = event;
  run.number = run.queue->tasks_added();
  run.queue->runs.push_back(run);
}

void Runs::discard(Run& run) {
  if (--uncollected_ == 0 && defers_) weft_deferral_end();
  --run.queue->users;
  run.task = {};
  pool_.give_back(run);
}

void Runs::move_to_ended(Run& run) {
  run.list->remove(run);
  ended_.push_back(run);
}

void Runs::note_end(Run& run) {
  List<Run>& running = run.queue->runs;
  if (run.list != &running) return;
  while (run.queue->in_order() && running.front() != &run) move_to_ended(*running.front());
  move_to_ended(run);
}

void Runs::note_ends(Queue& queue, uint64_t count) {
  while (queue.runs.size() != 0 && queue.runs.front()->number < count) {
    move_to_ended(*queue.runs.front());
  }
}

void Runs::collect_ended(Lock& lock) {
  if (ended_.size() != 0) collect(lock, ended_, {.most_unfinished = SIZE_MAX, .asks_status = true});
}

void Runs::collect(Lock& lock, Queue& queue, Effort effort) {
  collect(lock, queue.runs, effort);
  collect_ended(lock);
}

// Several threads may ask about one run. None may leave it to another: its program could exit
// first.
void Runs::collect(Lock& lock, const List<Run>& list, Effort effort) {
  Question questions[kBatchSize];
  cl_event events[kBatchSize];
  size_t to_release = 0;
  size_t unfinished = 0;
  // Where the first may well be the last, it comes alone.
  size_t most = effort.most_unfinished == 1 ? 1 : kBatchSize;
  for (Run* next = list.front(); next != nullptr || to_release != 0; most = kBatchSize) {
    Question* taken = questions;
    for (; next != nullptr && taken != questions + most; next = next->next) {
      ++next->askers;
      taken++->run = next;
    }

    lock.unlock();
    for (cl_event event : std::span(events, std::exchange(to_release, 0))) {
      driver.clReleaseEvent(event);
    }
    Question* asked = questions;
    for (; asked != taken && unfinished < effort.most_unfinished; ++asked) {
      asked->ask(effort.asks_status);
      if (!asked->has_ended()) ++unfinished;
    }
    lock.lock();
    if (taken == questions) return;

    const Run& last = *taken[-1].run;
    next = unfinished < effort.most_unfinished && last.list == &list ? last.next : nullptr;
    record(questions, asked);
    for (const Question& question : std::span(questions, taken)) {
      if (cl_event event = stop_asking(*question.run)) events[to_release++] = event;
    }
  }
}

void Runs::record(const Question* first, const Question* last) {
  weft_run batch[kBatchSize];
  unsigned count = 0;
  const Queue* queue = nullptr;
  const auto write = [&] {
    if (count == 0) return;
    const Engine& engine = queue->engine();
    weft_tasks_run_at(batch, std::exchange(count, 0), engine.handle(),
                      engine.device().clock().handle());
  };

  size_t recorded = 0;
  for (const Question& answer : std::span(first, last)) {
    Run& run = *answer.run;
    if (!answer.has_ended() || std::exchange(run.recorded, true)) continue;
    ++recorded;
    // One before it that is still without times has failed.
    if (run.previous != nullptr && !run.previous->recorded && run.queue->in_order()) note_end(run);
    if (answer.start != 0) {
      if (run.queue != queue) write();
      queue = run.queue;
      batch[count++] = {run.task, answer.start, answer.end};
    } else if (answer.status == CL_COMPLETE) {
      WEFT_LOG("opencl", WEFT_WARNING, "the driver gave no times for %s", run.name);
    } else {
      WEFT_LOG("opencl", WEFT_ERROR, "%s failed with status %d", run.name, answer.status);
    }
  }
  write();
  uncollected_ -= recorded;
  if (recorded != 0 && uncollected_ == 0 && defers_) weft_deferral_end();
}

cl_event Runs::stop_asking(Run& run) {
  if (--run.askers != 0 || !run.recorded) return nullptr;
  run.list->remove(run);
  --run.queue->users;
  run.task = {};
  pool_.give_back(run);
  return std::exchange(run.event, nullptr);
}

void Runs::call_back_at_end(Lock& lock, Queue& queue, Callback callback) {
  Run* run = queue.runs.back();
  if (run == nullptr || std::exchange(run->has_callback, true)) return;
  ++run->askers;
  lock.unlock();
  // The callback owns nothing, so nothing leaks if it never comes.
  driver.clSetEventCallback(run->event, CL_COMPLETE, callback, run);
  lock.lock();
  if (cl_event event = stop_asking(*run)) {
    lock.unlock();
    driver.clReleaseEvent(event);
    lock.lock();
  }
}

bool Runs::holds(cl_event event) const {
  return pool_.any_of([&](const Run& run) { return run.event == event; });
}

void Runs::renew_deferral() const {
  if (uncollected_ == 0 || !defers_) return;
  weft_deferral_end();
  weft_deferral_begin();
}

void Runs::end_deferral_for_good() {
  if (std::exchange(defers_, false) && uncollected_ != 0) weft_deferral_end();
}

}  // namespace weft::opencl
