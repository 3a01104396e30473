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
#include <utility>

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

/// Null if `object` is, so that only the last of several steps need be checked.
inline Ref attribute(const Ref& object, const char* name) {
  return Ref(object ? PyObject_GetAttrString(object.get(), name) : nullptr);
}

inline PyObject* none() { return new_reference(Py_None); }

/// A table's entry holds each kind of function as the plain kind, and a flag says which it is.
template <class Function>
PyMethodDef function_of_kind(const char* name, Function* function, int kind,
                             const char* doc = nullptr) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), kind, doc};
}

inline PyMethodDef fast_function(const char* name,
                                 PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t)) {
  return function_of_kind(name, function, METH_FASTCALL);
}

inline PyMethodDef function_with_keywords(const char* name, PyCFunctionWithKeywords function) {
  return function_of_kind(name, function, METH_VARARGS | METH_KEYWORDS);
}

/// 12 for Python 3.12.
int minor_version();

}  // namespace weft::python
