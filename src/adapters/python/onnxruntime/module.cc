// The onnxruntime module has a runtime of its own inside, which it calls past the C API. So we hook
// the module's sessions, and hand their calls to the code that serves C programs. See calls.h
// there.
//
// That code runs with the GIL, and gives it up only to wait for other threads.
#include <dlfcn.h>

#include "adapters/onnx/runtime.h"
#include "adapters/onnx/sessions.h"
#include "adapters/onnx/waiting.h"
#include "adapters/python/gil.h"
#include "adapters/python/onnxruntime/native_session.h"
#include "adapters/python/onnxruntime/run_options.h"
#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

WEFT_SCRIPT(onnxruntime_script, "onnxruntime/adapt_module.py");

namespace weft::python::onnxruntime {
namespace {

/// What the module has given to RegisterCustomOps.
const OrtApiBase* modules_api;
const OrtSessionOptions* registered_options;

/// At its exit, Python ends a daemon thread that asks for the GIL by unwinding it, which would free
/// our objects without the GIL. `noexcept` stops that, as it does within the module's own run.
void wait_without_gil(const std::function<void()>& wait) noexcept {
  PyThreadState* thread = PyEval_SaveThread();
  wait();
  PyEval_RestoreThread(thread);
}

bool can_join_environment() {
  OrtEnv* environment = nullptr;
  if (!onnx::succeeds(onnx::runtime->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "weft", &environment))) {
    return false;
  }
  onnx::runtime->ReleaseEnv(environment);
  return true;
}

PyObject* library_path(PyObject* /*native*/, PyObject* /*unused*/) {
  Dl_info library{};
  return PyUnicode_FromString(dladdr(onnxruntime_script, &library) != 0 ? library.dli_fname : "");
}

PyObject* hook(PyObject* /*native*/, PyObject* arguments) {
  PyObject* plain = nullptr;
  PyObject* hooked = nullptr;
  PyObject* run_options = nullptr;
  PyObject* copy = nullptr;
  PyObject* registered = nullptr;
  if (!PyArg_ParseTuple(arguments, "OOOOO", &plain, &hooked, &run_options, &copy, &registered)) {
    return nullptr;
  }
  if (modules_api == nullptr || !onnx::use_runtime(*modules_api)) {
    PyErr_SetString(PyExc_RuntimeError, "the module has not handed over a C API that Weft knows");
    return nullptr;
  }
  plain_class = new_reference(plain);
  if (!hook_sessions(hooked) || !hook_runs(hooked)) return nullptr;
  onnx::await_others = wait_without_gil;
  onnx::shares_environment = can_join_environment();
  onnx::profiles_single_runs =
      onnx::profiles_single_runs &&
      understand_run_options(run_options, copy, registered, registered_options);
  if (onnx::profiles_single_runs) keep_spans_without_gil();
  return PyBool_FromLong(onnx::profiles_single_runs ? 1 : 0);
}

PyObject* end_profiles(PyObject* /*native*/, PyObject* /*unused*/) {
  onnx::end_profiles_at_exit();
  return none();
}

void adapt(PyObject* module) {
  static PyMethodDef functions[] = {{"library_path", library_path, METH_NOARGS},
                                    {"hook", hook, METH_VARARGS},
                                    {"end_profiles", end_profiles, METH_NOARGS},
                                    {}};
  run_script(onnxruntime_script, functions, module, "onnxruntime");
}

}  // namespace
}  // namespace weft::python::onnxruntime

void weft::python::watch_onnxruntime() { when_imported("onnxruntime", onnxruntime::adapt); }

/// The entry point of a library of custom operators. It registers none.
// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* api) {
  weft::python::onnxruntime::modules_api = api;
  weft::python::onnxruntime::registered_options = options;
  return nullptr;
}
