// Hears of calls in Python 3.10 and 3.11, through the hook of PEP 523: the interpreter asks it to
// run each frame.
#include <pthread.h>

#include "adapters/python/probes/calls.h"
#include "adapters/python/probes/hooks.h"
#include "adapters/python/probes/old_frames.h"
#include "adapters/python/probes/suspension.h"

using Evaluate = PyObject* (*)(PyThreadState* thread, void* frame, int is_thrown_into);

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
PyAPI_FUNC(Evaluate) _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState* interpreter);
PyAPI_FUNC(void)
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState* interpreter, Evaluate hook);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

namespace weft::python::probes {
namespace {

/// With a hook, 3.11 takes native stack for each Python call, and without one it takes none. So a
/// recursion that has used this much of its thread's stack goes on without the hook.
constexpr size_t kStackShare = 8;

PyInterpreterState* hooked_interpreter;
Evaluate our_hook;
Evaluate previous_hook;
bool has_stepped_aside;

/// The addresses of this thread's stack at which the hook must step aside.
thread_local struct {
  uintptr_t begin;
  uintptr_t size;
  bool is_known;
} deep_stack;

[[gnu::noinline]] void find_deep_stack() {
  deep_stack.is_known = true;
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    deep_stack.begin = reinterpret_cast<uintptr_t>(lowest);
  } else {
    // The first thread's is not known without /proc, so it is taken to be of the usual size.
    size = size_t{8} << 20;
    deep_stack.begin = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - size;
  }
  deep_stack.size = size - size / kStackShare;
}

bool is_deep_in_stack() {
  if (!deep_stack.is_known) find_deep_stack();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - deep_stack.begin <
         deep_stack.size;
}

/// Another tool may have put its own in the place meanwhile.
bool replace_hook(Evaluate expected, Evaluate wanted) {
  if (_PyInterpreterState_GetEvalFrameFunc(hooked_interpreter) != expected) return false;
  _PyInterpreterState_SetEvalFrameFunc(hooked_interpreter, wanted);
  return true;
}

[[gnu::noinline]] PyObject* evaluate_aside(PyThreadState* thread, void* frame, int is_thrown_into) {
  report_pause();
  const bool is_first = replace_hook(our_hook, previous_hook);
  has_stepped_aside |= is_first;
  PyObject* result = previous_hook(thread, frame, is_thrown_into);
  if (is_first) has_stepped_aside = !replace_hook(previous_hook, our_hook);
  if (!is_first || !has_stepped_aside) report_end_of_pause();
  return result;
}

template <typename OldFrame>
void hand_over_task(PyObject* coroutine) {
  if (const Ref frame = frame_to_hand_over(coroutine)) hand_over_work(OldFrame::of(frame.get()));
}

template <typename OldFrame>
bool begin_evaluation(OldFrame& frame, Function& function, bool is_thrown_into) {
  if (function.kind != Function::kPlain) {
    if (frame.only_makes_generator()) return false;
    if (is_thrown_into) return throw_into_call(&frame);
    if (!frame.is_fresh()) return resume_call(&frame);
  } else if (const HandOver* hand_over = function.hand_over) {
    PyObject* work = frame.locals[hand_over->position];
    if (hand_over->kind != HandOver::kStartsTask) return start_hand_over(&frame, function, work);
    hand_over_task<OldFrame>(work);
  } else if (function.candidate.name.ends_with("__getitem__")) {
    frame.keep_calls_visible();
  }
  return start_call(&frame, function);
}

template <typename OldFrame>
[[gnu::noinline]] PyObject* evaluate_call(PyThreadState* thread, OldFrame& frame,
                                          int is_thrown_into, Function& function) {
  const bool is_recorded = begin_evaluation(frame, function, is_thrown_into != 0);
  const bool may_await =
      !function.place.empty() && !frame.only_makes_generator() && follows_awaits();
  if (!is_recorded && !may_await) return previous_hook(thread, &frame, is_thrown_into);
  PyObject* result = previous_hook(thread, &frame, is_thrown_into);
  const bool yields = function.kind != Function::kPlain && frame.is_suspended();
  if (may_await && yields && result != nullptr && is_await(function, result))
    note_await({&frame, &function, frame.line()}, result);
  if (!is_recorded) return result;
  leave_call(&frame, result == nullptr ? exit_by(PyErr_Occurred())
                     : yields          ? Exit::kYields
                                       : Exit::kReturns);
  return result;
}

/// It ends in tail calls, so most calls have nothing of it on the stack.
template <typename OldFrame>
PyObject* evaluate(PyThreadState* thread, void* address, int is_thrown_into) {
  if (is_deep_in_stack()) return evaluate_aside(thread, address, is_thrown_into);
  auto& frame = *static_cast<OldFrame*>(address);
  Function* function = function_of(frame.code);
  if (function == nullptr) return previous_hook(thread, address, is_thrown_into);
  return evaluate_call(thread, frame, is_thrown_into, *function);
}

}  // namespace

bool hook_evaluation() {
  if (!prepare_functions(nullptr)) return false;
  hooked_interpreter = PyInterpreterState_Get();
  our_hook = minor_version() == 10 ? evaluate<Frame310> : evaluate<Frame311>;
  previous_hook = _PyInterpreterState_GetEvalFrameFunc(hooked_interpreter);
  _PyInterpreterState_SetEvalFrameFunc(hooked_interpreter, our_hook);
  // The thread that stepped aside may not be there to come back.
  pthread_atfork(nullptr, nullptr, [] {
    if (std::exchange(has_stepped_aside, false)) replace_hook(previous_hook, our_hook);
  });
  return true;
}

}  // namespace weft::python::probes
