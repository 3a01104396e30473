#include "python/record/calls.h"

#include <math.h>
#include <weft/detail/capture.h>

#include <type_traits>

#include "python/record/blocks.h"
#include "python/record/frame.h"
#include "python/record/label.h"
#include "python/record/start.h"

namespace weft::python {
namespace {

/// One argument of a C function. The Python classes have checked numbers and handles already.
template <class Type>
struct Parameter {
  Type value{};

  bool read(PyObject* object) {
    if constexpr (std::is_class_v<Type>) {
      return read_handle(object, value);
    } else {
      value = static_cast<Type>(PyLong_AsUnsignedLongLong(object));
      return PyErr_Occurred() == nullptr;
    }
  }
};

template <>
struct Parameter<const char*> {
  const char* value = nullptr;
  Ref text;

  bool read(PyObject* object) {
    text = to_text(object, "a name");
    if (text) value = utf8_of(text.get());
    return text != nullptr;
  }
};

PyObject* to_python(bool value) { return PyBool_FromLong(value ? 1 : 0); }
PyObject* to_python(unsigned value) { return PyLong_FromUnsignedLong(value); }
PyObject* to_python(uint64_t value) { return PyLong_FromUnsignedLongLong(value); }
PyObject* to_python(weft_frame frame) { return make_frame(frame); }
PyObject* to_python(const auto& handle) { return wrap_handle(handle).release(); }

template <class Result, class... Types>
PyObject* call_with(Result (*function)(Types...), PyObject* const* values, Py_ssize_t count) {
  if (count != sizeof...(Types))
    return PyErr_Format(PyExc_TypeError, "expected %zu arguments, got %zd", sizeof...(Types),
                        count);
  const auto call = [&](Parameter<Types>&&... parameters) -> PyObject* {
    if (!(parameters.read(*values++) && ...)) return nullptr;
    if constexpr (std::is_void_v<Result>) {
      function(parameters.value...);
      return none();
    } else {
      return to_python(function(parameters.value...));
    }
  };
  return call(Parameter<Types>{}...);
}

template <auto function>
PyMethodDef bound(const char* name, const char* doc = nullptr) {
  const auto call = +[](PyObject*, PyObject* const* values, Py_ssize_t count) {
    return call_with(function, values, count);
  };
  return function_of_kind(name, call, METH_FASTCALL, doc);
}

PyObject* write_instant(PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keys) {
  Label label;
  if (!label.read("instant", values, positional, keys)) return nullptr;
  weft_instant(label.category(), label.name(), label.args(), label.count());
  return none();
}

/// An int that no float can hold becomes infinite.
double real_of(PyObject* number) {
  const double real = PyFloat_AsDouble(number);
  if (PyErr_Occurred() == nullptr) return real;
  PyErr_Clear();
  int sign = 0;
  PyLong_AsLongLongAndOverflow(number, &sign);
  return sign * HUGE_VAL;
}

PyObject* write_count(PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keys) {
  if (positional != 2) {
    PyErr_SetString(PyExc_TypeError, "counter() takes two positional arguments: name and value");
    return nullptr;
  }
  Label label;
  if (!label.read(values[0], values + 2, keys)) return nullptr;
  if (label.count() != 0)
    return PyErr_Format(PyExc_TypeError, "counter() has no keyword '%s'", label.args()->key);
  const Ref number = to_number(values[1], "a counter's value", "a number");
  if (!number) return nullptr;
  if (int64_t whole = 0; fits_int64(number.get(), whole)) {
    weft_counter(label.category(), label.name(), whole);
  } else {
    weft_counter_double(label.category(), label.name(), real_of(number.get()));
  }
  return none();
}

/// task_create(name, is_transfer, /, **args)
PyObject* create_task(PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keys) {
  Label label;
  if (positional != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments");
  if (!label.read(values[0], values + 2, keys)) return nullptr;
  const weft_scope frame_scope = begin_carried_frame();
  const weft_task task = weft_task_create_as(
      label.name(), values[1] == Py_True ? WEFT_TASK_TRANSFER : WEFT_TASK_COMPUTE);
  weft_block_end_(&frame_scope);
  if (label.count() != 0) weft_task_args(task, label.args(), label.count());
  return to_python(task);
}

void run_task_at(weft_task task, weft_engine engine, uint64_t start_ns, uint64_t finish_ns) {
  weft_task_run_at(task, engine, weft_clock_host(), start_ns, finish_ns);
}

constexpr int kWithKeywords = METH_FASTCALL | METH_KEYWORDS;

}  // namespace

#define WEFT_BOUND(name) bound<weft_##name>(#name)

bool add_calls(PyObject* module) {
  static PyMethodDef calls[] = {
      function_of_kind(
          "instant", write_instant, kWithKeywords,
          "instant(name, /, *, category='app', **args)\n--\n\nMarks a moment on this thread."),
      function_of_kind(
          "counter", write_count, kWithKeywords,
          "counter(name, value, /, *, category='app')\n--\n\nGives a counter its new value."),
      bound<weft_recording>("recording",
                            "recording()\n--\n\nWhether this process is recorded now."),
      bound<weft_now_ns>("now_ns", "now_ns()\n--\n\nTrace time: nanoseconds of CLOCK_BOOTTIME."),
      WEFT_BOUND(category_enable),
      WEFT_BOUND(metadata),
      WEFT_BOUND(flow_begin),
      WEFT_BOUND(flow_step),
      WEFT_BOUND(flow_end),

      WEFT_BOUND(stream_open),
      WEFT_BOUND(frame_begin),
      WEFT_BOUND(frame_begin_at),

      WEFT_BOUND(device_open),
      WEFT_BOUND(engine_open),
      function_of_kind("task_create", create_task, kWithKeywords),
      WEFT_BOUND(task_add_frame),
      WEFT_BOUND(task_depend),
      WEFT_BOUND(task_submit),
      WEFT_BOUND(task_start),
      WEFT_BOUND(task_finish),
      bound<run_task_at>("task_run_at"),
      WEFT_BOUND(task_wait),
      WEFT_BOUND(task_done),
      WEFT_BOUND(task_release),

      WEFT_BOUND(trigger),
      bound<weft_in_capture_>("in_capture"),
      bound<without_gil<weft_stop>>("stop"),
      bound<without_gil<weft_snapshot>>("snapshot"),
      bound<without_gil<weft_rotate>>("rotate"),
      {},
  };
  return PyModule_AddFunctions(module, calls) == 0;
}

}  // namespace weft::python
