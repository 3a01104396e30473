#include "adapters/python/onnxruntime/native_session.h"

namespace weft::python::onnxruntime {
namespace {

Ref plain_member(const char* name) { return Ref(PyObject_GetAttrString(plain_class, name)); }

PyTypeObject* as_type(PyObject* object) { return reinterpret_cast<PyTypeObject*>(object); }

bool override_member(PyObject* hooked_class, const char* name, const Ref& ours) {
  return ours && PyObject_SetAttrString(hooked_class, name, ours.get()) == 0;
}

}  // namespace

bool override_method(PyObject* hooked_class, PyMethodDef* method) {
  return override_member(hooked_class, method->ml_name,
                         Ref(PyDescr_NewMethod(as_type(hooked_class), method)));
}

bool override_property(PyObject* hooked_class, PyGetSetDef* property) {
  return plain_member(property->name) &&
         override_member(hooked_class, property->name,
                         Ref(PyDescr_NewGetSet(as_type(hooked_class), property)));
}

Ref call_plain(const char* method, PyObject* self, PyObject* arguments, PyObject* keywords) {
  const Ref function = plain_member(method);
  const Ref first(function ? PyTuple_Pack(1, self) : nullptr);
  const Ref all(first ? PySequence_Concat(first.get(), arguments) : nullptr);
  return Ref(all ? PyObject_Call(function.get(), all.get(), keywords) : nullptr);
}

Ref get_plain(const char* property, PyObject* self) {
  const Ref descriptor = plain_member(property);
  return Ref(descriptor ? PyObject_CallMethod(descriptor.get(), "__get__", "(O)", self) : nullptr);
}

std::string text_of(const Ref& object) {
  const char* text = object ? PyUnicode_AsUTF8AndSize(object.get(), nullptr) : nullptr;
  if (text != nullptr) return text;
  PyErr_Clear();
  return {};
}

}  // namespace weft::python::onnxruntime
