#pragma once

#include <new>

#include "python/record/values.h"

namespace weft::python {

/// Makes objects in the memory of the last few that were destroyed, which is quicker than Python's
/// allocator. The GIL guards it.
template <class Type>
class Pool {
 public:
  /// Null if there is no memory.
  template <class... Fields>
  Type* make(Fields... fields) {
    void* memory = count_ > 0 ? spares_[--count_] : PyMem_Malloc(sizeof(Type));
    return memory != nullptr ? new (memory) Type{fields...} : nullptr;
  }

  /// Of a Type that begins with `PyObject head`. Null if it has raised MemoryError.
  template <class... Fields>
  PyObject* make_object(PyTypeObject* type, Fields... fields) {
    Type* object = make(PyObject{}, fields...);
    if (object == nullptr) return PyErr_NoMemory();
    // PyObject_Init would also count a reference to the type, which lives for ever anyway.
    Py_SET_REFCNT(&object->head, 1);
    Py_SET_TYPE(&object->head, type);
    return &object->head;
  }

  void destroy(Type* object) {
    object->~Type();
    if (count_ == kMostSpares) return PyMem_Free(object);
    spares_[count_++] = object;
  }

  /// As the type's tp_dealloc.
  void destroy_object(PyObject* object) { destroy(reinterpret_cast<Type*>(object)); }

 private:
  static constexpr size_t kMostSpares = 8;

  void* spares_[kMostSpares]{};
  size_t count_ = 0;
};

}  // namespace weft::python
