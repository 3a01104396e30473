// The types for `with` are all native. Python raises a pending KeyboardInterrupt at the first
// instruction of a function, so an __exit__ that is written in Python may never do its work.
//
// Before Python 3.14, most of the time of a `with` statement goes on making two bound methods,
// which the collector must track. These types' two are bound in a plain object, for a fraction of
// that.
#pragma once

#include "python/record/values.h"

namespace weft::python {

using FastMethod = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t);

inline PyMethodDef enter_method(FastMethod method) {
  return function_of_kind("__enter__", method, METH_FASTCALL, "__enter__($self, /)\n--\n\n");
}

inline PyMethodDef exit_method(FastMethod method) {
  return function_of_kind("__exit__", method, METH_FASTCALL,
                          "__exit__($self, /, *exception)\n--\n\n");
}

/// Adds a type whose `methods` begin with the two above. Null if it has raised an exception.
PyTypeObject* add_context_manager(PyObject* module, const char* name, size_t size,
                                  PyMethodDef* methods, destructor destroy, PyType_Slot slot = {},
                                  PyType_Slot next_slot = {});

}  // namespace weft::python
