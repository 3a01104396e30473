// CPython's stable API, as the adapter uses it.
//
// One adapter serves every version, with or without the GIL. So it calls only real functions, and
// uses no macro that looks into an object, such as Py_INCREF, Py_TYPE or PyTuple_Check.
#pragma once

// Weak, so that the adapter links and loads without an interpreter. A function that the running
// version lacks is null.
#define PyAPI_FUNC(Result) __attribute__((weak, visibility("default"))) Result
#define PyAPI_DATA(Type) extern __attribute__((weak, visibility("default"))) Type
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <memory>

namespace weft::python {

struct DropReference {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};

/// Owns one reference. Null stands for a call that has raised an exception.
using Ref = std::unique_ptr<PyObject, DropReference>;

inline PyObject* new_reference(PyObject* object) {
  Py_IncRef(object);
  return object;
}

inline PyObject* none() { return new_reference(Py_None); }

/// 12 for Python 3.12.
int minor_version();

}  // namespace weft::python
