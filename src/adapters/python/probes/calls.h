// Turns calls into slices and frames.
//
// A generator or coroutine runs in stretches. Each is a slice, and a frame lasts over all of them.
// A call is known by the address of its interpreter's frame, which stays the same in between.
#pragma once

#include "adapters/python/probes/functions.h"

namespace weft::python::probes {

using CallId = const void*;

/// Each of these returns whether the stretch is recorded, and so needs `leave_call`.
bool start_call(CallId id, Function& function);
bool resume_call(CallId id);
bool throw_into_call(CallId id);

struct AwaitingCall {
  CallId id;
  const Function* function;
  int line;
};

/// Whether `note_await` has anything to do on this thread.
bool follows_awaits();
/// For any coroutine that awaits, before `leave_call`.
void note_await(const AwaitingCall& inner, PyObject* yielded);

enum class Exit : uint8_t { kYields, kReturns, kRaises };

/// To close a generator is no failure of it.
Exit exit_by(PyObject* exception);
void leave_call(CallId id, Exit exit);
/// The call that has just started is a generator's, and `watch` will tell when that is freed.
void set_watch(const void* watch);
/// Ends that call, if it is still suspended. Another may have its id by now.
void end_watched_call(CallId id, const void* watch);

/// Its frame object, if it is a coroutine and this thread works for a frame. It raises nothing.
Ref frame_to_hand_over(PyObject* coroutine);
/// `work` is to be done for the frame that this thread works for, if any. It is a job, or the id of
/// a coroutine that has not started.
void hand_over_work(const void* work);
/// As start_call, for a function with a `hand_over` that starts no task. `work` is its parameter.
bool start_hand_over(CallId id, Function& function, const void* work);

/// The thread goes on in another greenlet, each of which has calls of its own.
void switch_calls(const void* from, const void* to);

/// In the child of a fork.
void forget_parents_calls();

}  // namespace weft::python::probes
