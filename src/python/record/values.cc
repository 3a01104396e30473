#include "python/record/values.h"

#include <string.h>

namespace weft::python {
namespace {

[[gnu::noinline]] Ref with_escapes(PyObject* text) {
  const Ref encoded(PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace"));
  const Ref valid(encoded ? PyUnicode_FromEncodedObject(encoded.get(), "utf-8", nullptr) : nullptr);
  return Ref(valid ? PyObject_CallMethod(valid.get(), "replace", "Cs", 0, "\\x00") : nullptr);
}

bool is_int(PyObject* value) { return PyLong_CheckExact(value) || PyLong_Check(value); }

bool is_plain_number(PyObject* value) { return is_int(value) || PyFloat_Check(value); }

/// NumPy and PyTorch say by `item` which kind of number they are, even for a bool.
Ref foreign_number(PyObject* value) {
  const bool has_item = PyObject_HasAttrString(value, "item") != 0;
  Ref item(has_item ? PyObject_CallMethod(value, "item", nullptr) : new_reference(value));
  if (!item || is_plain_number(item.get())) return item;
  if (PyIndex_Check(item.get()) != 0) return Ref(PyNumber_Index(item.get()));
  const double real = PyFloat_AsDouble(item.get());
  return Ref(PyErr_Occurred() == nullptr ? PyFloat_FromDouble(real) : nullptr);
}

}  // namespace

Ref refuse(PyObject* value, const char* what, const char* expected) {
  const Ref name(PyObject_GetAttrString(reinterpret_cast<PyObject*>(Py_TYPE(value)), "__name__"));
  if (name) PyErr_Format(PyExc_TypeError, "%s must be %s, not %S", what, expected, name.get());
  return nullptr;
}

Ref to_text(PyObject* value, const char* what) {
  if (!is_str(value)) return refuse(value, what, "a str");
  Ref text(PyUnicode_CheckExact(value) ? new_reference(value) : PyUnicode_FromObject(value));
  if (!text) return nullptr;
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.get(), &size);
  if (bytes != nullptr && strlen(bytes) == static_cast<size_t>(size)) return text;
  PyErr_Clear();
  text = with_escapes(text.get());
  return text && utf8_of(text.get()) != nullptr ? std::move(text) : nullptr;
}

Ref to_number(PyObject* value, const char* what, const char* expected) {
  if (is_plain_number(value)) return Ref(new_reference(value));
  Ref number = foreign_number(value);
  if (number || PyErr_ExceptionMatches(PyExc_Exception) == 0) return number;
  PyErr_Clear();
  return refuse(value, what, expected);
}

PyTypeObject* make_type(const char* name, size_t size, PyType_Slot* slots, unsigned flags) {
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec{name, static_cast<int>(size), 0, flags, slots};
  return reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
}

bool fits_int64(PyObject* number, int64_t& value) {
  if (!is_int(number)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(number, &overflow);
  return overflow == 0;
}

}  // namespace weft::python
