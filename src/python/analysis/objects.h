// Python's objects and exceptions, for C++. All of this needs the GIL.
#pragma once

#include <Python.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weft::python {

/// Python's exception is set, and only has to get out.
struct Raised {};

using Object = std::unique_ptr<PyObject, void (*)(PyObject*)>;

/// Takes a new reference from Python's API. Throws for null.
Object own(PyObject* object);
/// Takes a status from it. Throws for one below zero.
void check(int status);

/// Invalid bytes become U+FFFD.
Object text_object(std::string_view text);
/// It lasts as long as `text`.
std::string_view utf8_of(PyObject* text);
/// The bytes that a str or path would be on a command line.
std::string word_of(PyObject* text);
/// Borrows the items of a list.
std::vector<PyObject*> items_of(PyObject* list);

Object list_of(size_t size, auto item_at) {
  Object list = own(PyList_New(static_cast<Py_ssize_t>(size)));
  for (size_t i = 0; i < size; ++i) {
    PyList_SetItem(list.get(), static_cast<Py_ssize_t>(i), item_at(i).release());
  }
  return list;
}

/// A class of weft.errors.
Object error_class(const char* name);
/// Sets Python's exception.
void raise(const std::exception& failure);

/// Python's share of a C++ object, as a capsule of that name.
template <typename Held>
Object capsule_of(std::shared_ptr<Held> held, const char* name) {
  using Share = std::shared_ptr<Held>;
  auto share = std::make_unique<Share>(std::move(held));
  Object capsule = own(PyCapsule_New(share.get(), name, [](PyObject* dying) {
    delete static_cast<Share*>(PyCapsule_GetPointer(dying, PyCapsule_GetName(dying)));
  }));
  std::ignore = share.release();
  return capsule;
}

template <typename Held>
std::shared_ptr<Held> held_by(PyObject* capsule, const char* name) {
  const auto* share = static_cast<std::shared_ptr<Held>*>(PyCapsule_GetPointer(capsule, name));
  if (share == nullptr) throw Raised();
  return *share;
}

}  // namespace weft::python
