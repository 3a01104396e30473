#include "adapters/python/probes/greenlets.h"

#include "adapters/python/probes/calls.h"
#include "adapters/python/scripts.h"

namespace weft::python::probes {
namespace {

/// It is kept for good.
std::atomic<PyObject*> greenlet_module;
thread_local bool is_following;

/// greenlet calls it with an event, and the pair of greenlets. `previous` is the program's own.
PyObject* on_switch(PyObject* previous, PyObject* arguments) {
  PyObject* event = nullptr;
  PyObject* from = nullptr;
  PyObject* to = nullptr;
  if (PyArg_ParseTuple(arguments, "O(OO)", &event, &from, &to) != 0) switch_calls(from, to);
  PyErr_Clear();
  return previous != Py_None ? PyObject_CallObject(previous, arguments) : none();
}

void adapt_scheduler(PyObject* /*module*/) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "greenlet");
  if (module != nullptr) greenlet_module = new_reference(module);
}

}  // namespace

void await_greenlets() {
  // Not greenlet itself: SQLAlchemy, for one, runs a part of its caller's work in a greenlet.
  when_imported("gevent", adapt_scheduler);
  when_imported("eventlet", adapt_scheduler);
}

void follow_greenlets() {
  PyObject* module = greenlet_module;
  if (module == nullptr || std::exchange(is_following, true)) return;
  static PyMethodDef definition{"on_switch", on_switch, METH_VARARGS};
  const Ref previous(PyObject_CallMethod(module, "gettrace", nullptr));
  const Ref ours(previous ? PyCFunction_NewEx(&definition, previous.get(), nullptr) : nullptr);
  if (!ours || !Ref(PyObject_CallMethod(module, "settrace", "O", ours.get())))
    give_up_on("switching greenlets");
}

}  // namespace weft::python::probes
