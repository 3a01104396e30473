#include "python/record/start.h"

#include <weft/detail/capture.h>

#include "python/record/context_managers.h"
#include "python/record/pool.h"

namespace weft::python {
namespace {

struct Start {
  PyObject head;
  /// It began a capture or resumed one, and did not just find one running.
  bool needs_stop;
};

PyTypeObject* start_type;
Pool<Start> starts;

void undo_start(PyObject* self) {
  if (std::exchange(reinterpret_cast<Start*>(self)->needs_stop, false)) without_gil<weft_stop>();
}

/// Ctrl-C while the agent starts is raised just afterwards, before `with` has taken this object.
void delete_start(PyObject* self) {
  if (PyErr_Occurred() != nullptr) undo_start(self);
  starts.destroy_object(self);
}

PyObject* enter_start(PyObject*, PyObject* const*, Py_ssize_t) { return none(); }

PyObject* exit_start(PyObject* self, PyObject* const*, Py_ssize_t) {
  undo_start(self);
  return none();
}

/// A path is bytes, which need not be UTF-8.
PyObject* start_capture(PyObject*, PyObject* output) {
  const char* path = output != Py_None ? PyBytes_AsString(output) : nullptr;
  if (PyErr_Occurred() != nullptr) return nullptr;
  const bool was_in_capture = weft_in_capture_();
  const bool was_recording = weft_recording();
  if (!without_gil<weft_start>(path)) return none();
  return starts.make_object(start_type, !was_in_capture || (!was_recording && weft_recording()));
}

}  // namespace

bool add_start(PyObject* module) {
  static PyMethodDef methods[] = {enter_method(enter_start), exit_method(exit_start), {}};
  static PyMethodDef functions[] = {{"start", start_capture, METH_O}, {}};
  start_type =
      add_context_manager(module, "weft._record.Start", sizeof(Start), methods, delete_start);
  return start_type != nullptr && PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace weft::python
