// Python's values, as libweft takes them. A function that returns null or false has raised an
// exception, whose message begins with `what`.
#pragma once

#include "adapters/python/cpython.h"

namespace weft::python {

inline bool is_str(PyObject* value) {
  return PyUnicode_CheckExact(value) || PyUnicode_Check(value);
}

/// A plain str that a C string can hold: NULs and lone surrogates become escapes such as \x00.
Ref to_text(PyObject* value, const char* what);

/// The bytes of a result of to_text. They last as long as it does.
inline const char* utf8_of(PyObject* text) { return PyUnicode_AsUTF8AndSize(text, nullptr); }

/// An int or a float, also from NumPy's scalars and the like. `expected` is for the message.
Ref to_number(PyObject* value, const char* what, const char* expected);

/// False, with no exception, for a float and for an int that needs more than 64 bits.
bool fits_int64(PyObject* number, int64_t& value);

/// Raises the TypeError "WHAT must be EXPECTED, not TYPE".
Ref refuse(PyObject* value, const char* what, const char* expected);

/// Python keeps a handle of libweft as its bytes, which can be pickled.
template <class Handle>
Ref wrap_handle(const Handle& handle) {
  return Ref(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(&handle), sizeof handle));
}

template <class Handle>
bool read_handle(PyObject* bytes, Handle& handle) {
  if (!PyBytes_CheckExact(bytes) || PyBytes_Size(bytes) < Py_ssize_t{sizeof handle})
    return refuse(bytes, "a handle", "one that Weft made") != nullptr;
  __builtin_memcpy(&handle, PyBytes_AsString(bytes), sizeof handle);
  return true;
}

/// A final type, of which Python code cannot make objects. It is never freed.
PyTypeObject* make_type(const char* name, size_t size, PyType_Slot* slots, unsigned flags = 0);

/// A place for an object in a cache of 2^bits entries.
inline size_t cache_slot(const PyObject* object, int bits) {
  return reinterpret_cast<uintptr_t>(object) * uint64_t{0x9e3779b97f4a7c15} >> (64 - bits);
}

}  // namespace weft::python
