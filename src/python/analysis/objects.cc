#include "python/analysis/objects.h"

#include <new>

#include "base/text.h"
#include "request/options.h"

namespace weft::python {

Object own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return {object, Py_DecRef};
}

void check(int status) {
  if (status < 0) throw Raised();
}

Object text_object(std::string_view text) {
  return own(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

std::string_view utf8_of(PyObject* text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (bytes == nullptr) throw Raised();
  return {bytes, static_cast<size_t>(size)};
}

std::string word_of(PyObject* text) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(text, static_cast<void*>(&bytes)) == 0) throw Raised();
  return PyBytes_AsString(own(bytes).get());
}

std::vector<PyObject*> items_of(PyObject* list) {
  const Py_ssize_t size = PyList_Size(list);
  if (size < 0) throw Raised();
  std::vector<PyObject*> items(size);
  for (Py_ssize_t i = 0; i < size; ++i) items[i] = PyList_GetItem(list, i);
  return items;
}

Object error_class(const char* name) {
  return own(PyObject_GetAttrString(own(PyImport_ImportModule("weft.errors")).get(), name));
}

void raise(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    return PyErr_SetString(PyExc_MemoryError, kOutOfMemory);
  }
  PyErr_SetObject(error_class("Error").get(), text_object(printable(failure.what())).get());
}

}  // namespace weft::python
