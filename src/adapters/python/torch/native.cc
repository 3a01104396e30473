// Starts the scripts of this folder once torch has been imported. torch_native.pyi describes
// the functions that they get.
#include <weft/weft.h>

#include <array>
#include <string>

#include "adapters/python/parts.h"
#include "adapters/python/probes/wishes.h"
#include "adapters/python/scripts.h"
#include "adapters/python/torch/watched_calls.h"

WEFT_SCRIPT(torch_steps_script, "torch/steps.py");
WEFT_SCRIPT(torch_watchers_script, "torch/watchers.py");
WEFT_SCRIPT(torch_modules_script, "torch/modules.py");
WEFT_SCRIPT(torch_loaders_script, "torch/loaders.py");
WEFT_SCRIPT(torch_training_script, "torch/training.py");

// These are public, but not in the stable API.
extern "C" {
PyAPI_DATA(PyTypeObject) PyFunction_Type;
PyAPI_FUNC(PyObject*) PyInstanceMethod_New(PyObject*);
}

namespace weft::python {
namespace torch_native {
namespace {

PyObject* watch(PyObject*, PyObject* arguments) {
  PyObject* function = nullptr;
  PyObject* watcher = nullptr;
  if (PyArg_ParseTuple(arguments, "O!O", &PyFunction_Type, &function, &watcher) == 0)
    return nullptr;
  return watch_calls(function, watcher) ? none() : nullptr;
}

PyObject* start(PyObject*, PyObject* set_eval_frame) {
  start_watching(set_eval_frame);
  return none();
}

PyObject* as_method(PyObject*, PyObject* callable) { return PyInstanceMethod_New(callable); }

PyObject* now(PyObject*, PyObject*) { return PyLong_FromUnsignedLongLong(weft_now_ns()); }

PyObject* begin_slice(PyObject*, PyObject* arguments) {
  const char* category = nullptr;
  const char* name = nullptr;
  PyObject* values = nullptr;
  if (PyArg_ParseTuple(arguments, "ssO", &category, &name, &values) == 0) return nullptr;
  std::array<weft_arg, 2> args{};
  unsigned count = 0;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; count < args.size() && PyDict_Next(values, &at, &key, &value) != 0;) {
    weft_arg& arg = args[count++];
    arg.key = PyUnicode_AsUTF8AndSize(key, nullptr);
    if (PyIndex_Check(value) != 0) {
      arg.value.i = PyLong_AsLongLong(value);
    } else {
      arg.type = WEFT_ARG_STR;
      arg.value.s = PyUnicode_AsUTF8AndSize(value, nullptr);
    }
  }
  if (PyErr_Occurred() != nullptr) return nullptr;
  return PyLong_FromUnsignedLongLong(weft_scope_begin(category, name, args.data(), count).id_);
}

PyObject* end_slice(PyObject*, PyObject* handle) {
  weft_scope_end({PyLong_AsUnsignedLongLongMask(handle)});
  return none();
}

PyObject* pass_flow(PyObject*, PyObject* flow) {
  weft_flow_step({PyLong_AsUnsignedLongLongMask(flow)});
  return none();
}

PyObject* add_frame(PyObject*, PyObject* arguments) {
  const char* stream = nullptr;
  unsigned long long number = 0;
  unsigned long long begin_ns = 0;
  unsigned long long end_ns = 0;
  if (PyArg_ParseTuple(arguments, "sKKK", &stream, &number, &begin_ns, &end_ns) == 0)
    return nullptr;
  weft_frame_end_at(weft_frame_begin_at(weft_stream_open(stream, 0), number, begin_ns), end_ns, 0);
  return none();
}

PyObject* has_other_frames(PyObject*, PyObject*) {
  return PyBool_FromLong(probes::wants_frames() || weft_frame_current().id != 0 ? 1 : 0);
}

PyObject* wants_modules(PyObject*, PyObject*) {
  return PyBool_FromLong(weft_log_enabled("torch", WEFT_DEBUG) ? 1 : 0);
}

PyObject* add_metadata(PyObject*, PyObject* arguments) {
  const char* key = nullptr;
  const char* value = nullptr;
  if (PyArg_ParseTuple(arguments, "ss", &key, &value) == 0) return nullptr;
  weft_metadata(key, value);
  return none();
}

PyMethodDef functions[] = {{"watch", watch, METH_VARARGS},
                           {"start_watching", start, METH_O},
                           {"as_method", as_method, METH_O},
                           {"now", now, METH_NOARGS},
                           {"begin_slice", begin_slice, METH_VARARGS},
                           {"end_slice", end_slice, METH_O},
                           {"pass_flow", pass_flow, METH_O},
                           {"add_frame", add_frame, METH_VARARGS},
                           {"has_other_frames", has_other_frames, METH_NOARGS},
                           {"wants_modules", wants_modules, METH_NOARGS},
                           {"add_metadata", add_metadata, METH_VARARGS},
                           {}};

}  // namespace
}  // namespace torch_native

void watch_torch() {
  when_imported("torch", [](PyObject* torch) {
    // They run as one module, so they import each other only for the type checker.
    const std::string text = std::string(torch_steps_script) + torch_watchers_script +
                             torch_modules_script + torch_loaders_script + torch_training_script;
    run_script(text.c_str(), torch_native::functions, torch, "PyTorch");
  });
}

}  // namespace weft::python
