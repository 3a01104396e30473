// What asyncio's loop shows of why a coroutine goes on. See trace/await_facts.h.
//
// The end of a task reaches the coroutine that awaits it through a chain of callbacks, each of
// which schedules the next. So the end is passed along with them, and no future need be looked
// into.
#pragma once

#include <cstdint>

namespace weft::python::probes {

struct TaskEnd {
  /// The one that the task worked for, or null for no task. It is only compared.
  const void* frame = nullptr;
  uint64_t ns = 0;
};

/// The callback that this thread is running has ended one of the frame's tasks.
void note_end_of_task(const void* frame);
/// The end that led to the running callback. It leads no further after this.
TaskEnd take_end_of_task();

/// Both are given an `asyncio.Handle`.
void note_new_callback(const void* handle);
void note_running_callback(const void* handle);

/// The loop has looked for timers and I/O that are due.
void state_poll();

/// In the child of a fork.
void forget_parents_callbacks();

}  // namespace weft::python::probes
