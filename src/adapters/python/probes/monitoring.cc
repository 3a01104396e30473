// Hears of calls in Python 3.12 and later, through sys.monitoring.
//
// All code reports its start, and is told at once to stop that unless we want it. Only wanted code
// reports more, and coroutines their yields. Exceptions cannot be asked for code by code.
#include <span>

#include "adapters/python/probes/calls.h"
#include "adapters/python/probes/hooks.h"
#include "adapters/python/probes/suspension.h"

extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
PyAPI_FUNC(PyObject*) PyFrame_GetGenerator(PyFrameObject* frame);
PyAPI_FUNC(PyObject*) PyFrame_GetVarString(PyFrameObject* frame, const char* name);
// NOLINTEND(readability-identifier-naming)
}

namespace weft::python::probes {
namespace {

/// 0, 1, 2 and 5 are for debuggers, coverage, profilers and optimizers, and Hypothesis takes 3.
constexpr int kToolId = 4;

// These are kept for good.
PyObject* set_local_events;
PyObject* disable;
long local_events;
long yield_event;

void ask_for_events(PyObject* code, long events) {
  if (!Ref(PyObject_CallFunction(set_local_events, "iOl", kToolId, code, events))) PyErr_Clear();
}

void ask_for_local_events(PyObject* code, const Function& function) {
  const bool runs_jobs =
      function.hand_over != nullptr && function.hand_over->kind == HandOver::kRunsJob;
  ask_for_events(code, function.is_wanted() || runs_jobs ? local_events : yield_event);
}

/// What a callback returns. Once a function is switched off, its code stops calling back.
PyObject* answer_for(const Function* function) {
  const bool is_over = function == nullptr ||
                       (function->is_off && function->calls == 0 && function->hand_over == nullptr);
  return is_over ? new_reference(disable) : none();
}

/// Of a weak reference, which it owns.
PyObject* on_generator_freed(PyObject* id, PyObject* reference) {
  end_watched_call(PyLong_AsVoidPtr(id), reference);
  Py_DecRef(reference);
  return none();
}

/// A generator that has nothing to clean up is closed without an event. It ends when it is freed.
void end_with_generator(PyFrameObject* frame) {
  static PyMethodDef definition{"on_generator_freed", on_generator_freed, METH_O};
  const Ref generator(PyFrame_GetGenerator(frame));
  const Ref id(PyLong_FromVoidPtr(frame));
  const Ref callback(id ? PyCFunction_NewEx(&definition, id.get(), nullptr) : nullptr);
  if (generator && callback) set_watch(PyWeakref_NewRef(generator.get(), callback.get()));
  PyErr_Clear();
}

void hand_over_coroutine(PyObject* coroutine) {
  const Ref frame = frame_to_hand_over(coroutine);
  if (!frame) return;
  hand_over_work(frame.get());
  const Ref code(
      reinterpret_cast<PyObject*>(PyFrame_GetCode(reinterpret_cast<PyFrameObject*>(frame.get()))));
  ask_for_events(code.get(), local_events);
}

bool begin_monitored_call(PyFrameObject* frame, Function& function) {
  if (const HandOver* hand_over = function.hand_over) {
    const Ref work(PyFrame_GetVarString(frame, hand_over->parameter));
    PyErr_Clear();
    if (hand_over->kind != HandOver::kStartsTask)
      return start_hand_over(frame, function, work.get());
    hand_over_coroutine(work.get());
  }
  return start_call(frame, function);
}

// The first argument of each callback is the code.
Function* function_in(PyObject* const* arguments, Py_ssize_t count) {
  return count >= 2 ? function_of(arguments[0]) : nullptr;
}

PyObject* on_start(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  Function* function = function_in(arguments, count);
  PyFrameObject* frame = function != nullptr ? PyEval_GetFrame() : nullptr;
  if (frame != nullptr && begin_monitored_call(frame, *function) &&
      function->kind == Function::kGenerator) {
    end_with_generator(frame);
  }
  return answer_for(function);
}

PyObject* on_resume(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  const Function* function = function_in(arguments, count);
  if (function != nullptr) resume_call(PyEval_GetFrame());
  return answer_for(function);
}

PyObject* on_yield(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  const Function* function = function_in(arguments, count);
  PyFrameObject* frame = function != nullptr ? PyEval_GetFrame() : nullptr;
  if (frame == nullptr) return answer_for(function);
  if (count == 3 && follows_awaits() && is_await(*function, arguments[2]))
    note_await({frame, function, PyFrame_GetLineNumber(frame)}, arguments[2]);
  leave_call(frame, Exit::kYields);
  // A frame may still wait in a coroutine whose own probe is off.
  return function->place.empty() ? answer_for(function) : none();
}

PyObject* on_return(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  const Function* function = function_in(arguments, count);
  if (function != nullptr) leave_call(PyEval_GetFrame(), Exit::kReturns);
  return answer_for(function);
}

PyObject* on_throw(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (function_in(arguments, count) != nullptr) throw_into_call(PyEval_GetFrame());
  return none();
}

PyObject* on_unwind(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (count == 3 && function_in(arguments, count) != nullptr)
    leave_call(PyEval_GetFrame(), exit_by(arguments[2]));
  return none();
}

/// Each is named after its event. Returns the set of those, or -1.
long register_callbacks(PyObject* monitoring, std::span<PyMethodDef> callbacks) {
  const Ref events(PyObject_GetAttrString(monitoring, "events"));
  long all = 0;
  for (PyMethodDef& definition : callbacks) {
    const Ref event(events ? PyObject_GetAttrString(events.get(), definition.ml_name) : nullptr);
    const Ref callback(event ? PyCFunction_NewEx(&definition, nullptr, nullptr) : nullptr);
    if (!callback || !Ref(PyObject_CallMethod(monitoring, "register_callback", "iOO", kToolId,
                                              event.get(), callback.get()))) {
      return -1;
    }
    all |= PyLong_AsLong(event.get());
  }
  return all;
}

}  // namespace

bool start_monitoring() {
  static PyMethodDef of_all_code[] = {fast_function("PY_START", on_start),
                                      fast_function("PY_THROW", on_throw),
                                      fast_function("PY_UNWIND", on_unwind)};
  static PyMethodDef of_wanted_code[] = {fast_function("PY_RESUME", on_resume),
                                         fast_function("PY_RETURN", on_return)};
  static PyMethodDef of_coroutines_too[] = {fast_function("PY_YIELD", on_yield)};
  const Ref sys(PyImport_ImportModule("sys"));
  const Ref owner(sys ? PyObject_GetAttrString(sys.get(), "monitoring") : nullptr);
  PyObject* monitoring = owner.get();
  if (monitoring == nullptr || !prepare_functions(ask_for_local_events)) return false;
  disable = PyObject_GetAttrString(monitoring, "DISABLE");
  if (disable == nullptr) return false;
  set_local_events = PyObject_GetAttrString(monitoring, "set_local_events");
  if (set_local_events == nullptr ||
      !Ref(PyObject_CallMethod(monitoring, "use_tool_id", "is", kToolId, "weft"))) {
    return false;
  }
  yield_event = register_callbacks(monitoring, of_coroutines_too);
  if (yield_event < 0) return false;
  local_events = register_callbacks(monitoring, of_wanted_code) | yield_event;
  const long events = local_events >= 0 ? register_callbacks(monitoring, of_all_code) : -1;
  return events >= 0 && Ref(PyObject_CallMethod(monitoring, "set_events", "il", kToolId, events));
}

}  // namespace weft::python::probes
