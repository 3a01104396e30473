#include "python/record/context_managers.h"

#include <stdlib.h>
#include <structmember.h>

#include "python/record/pool.h"

// Vectorcall joined the stable ABI in 3.12, in just the form that 3.10 and 3.11 have.
extern "C" PyAPI_FUNC(PyObject*) PyVectorcall_Call(PyObject*, PyObject*, PyObject*);

namespace weft::python {
namespace {

using Vectorcall = PyObject* (*)(PyObject*, PyObject* const*, size_t, PyObject*);
constexpr unsigned kHasVectorcall = 1 << 11;
constexpr size_t kVectorcallCount = SIZE_MAX >> 1;

/// In the dictionary of `owner`. It lives for ever.
struct Descriptor {
  PyObject head;
  PyTypeObject* owner;
  FastMethod method;
  PyObject* original;
};

struct Bound {
  PyObject head;
  Vectorcall call;
  FastMethod method;
  PyObject* self;
};

PyTypeObject* bound_type;
Pool<Bound> bound_methods;

PyObject* call_bound(PyObject* callable, PyObject* const* values, size_t count, PyObject* keys) {
  if (keys != nullptr) return PyErr_Format(PyExc_TypeError, "this method takes no keywords");
  const auto* bound = reinterpret_cast<Bound*>(callable);
  return bound->method(bound->self, values, static_cast<Py_ssize_t>(count & kVectorcallCount));
}

void delete_bound(PyObject* object) {
  PyObject* self = reinterpret_cast<Bound*>(object)->self;
  bound_methods.destroy_object(object);
  Py_DecRef(self);
}

PyObject* bind(PyObject* object, PyObject* self, PyObject*) {
  const auto* descriptor = reinterpret_cast<Descriptor*>(object);
  if (self == nullptr || Py_TYPE(self) != descriptor->owner)
    return new_reference(descriptor->original);
  return bound_methods.make_object(bound_type, call_bound, descriptor->method, new_reference(self));
}

PyTypeObject* make_bound_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Bound, call), READONLY}, {}};
  PyType_Slot slots[] = {{Py_tp_members, members},
                         {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(delete_bound)},
                         {}};
  return make_type("weft._record.method", sizeof(Bound), slots, kHasVectorcall);
}

/// Replaces a method of `type` with one that acts as it did.
bool lighten_method(PyTypeObject* type, const PyMethodDef& method) {
  if (bound_type == nullptr) bound_type = make_bound_type();
  PyType_Slot slots[] = {{Py_tp_descr_get, reinterpret_cast<void*>(bind)}, {}};
  PyTypeObject* descriptor_type =
      bound_type != nullptr ? make_type("weft._record.descriptor", sizeof(Descriptor), slots)
                            : nullptr;
  const Ref object(descriptor_type != nullptr ? PyType_GenericAlloc(descriptor_type, 0) : nullptr);
  auto* owner = reinterpret_cast<PyObject*>(type);
  PyObject* original = object ? PyObject_GetAttrString(owner, method.ml_name) : nullptr;
  if (original == nullptr) return false;
  *reinterpret_cast<Descriptor*>(object.get()) = {
      *object, type, reinterpret_cast<FastMethod>(reinterpret_cast<void (*)()>(method.ml_meth)),
      original};
  return PyObject_SetAttrString(owner, method.ml_name, object.get()) == 0;
}

}  // namespace

PyTypeObject* add_context_manager(PyObject* module, const char* name, size_t size,
                                  PyMethodDef* methods, destructor destroy, PyType_Slot slot,
                                  PyType_Slot next_slot) {
  PyType_Slot slots[] = {{Py_tp_methods, methods},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         slot,
                         next_slot,
                         {}};
  PyTypeObject* type = make_type(name, size, slots);
  if (type == nullptr) return nullptr;
  const bool with_binds_methods = strtol(Py_GetVersion() + sizeof "3." - 1, nullptr, 10) < 14;
  if (with_binds_methods && !(lighten_method(type, methods[0]) && lighten_method(type, methods[1])))
    return nullptr;
  return PyModule_AddType(module, type) == 0 ? type : nullptr;
}

}  // namespace weft::python
