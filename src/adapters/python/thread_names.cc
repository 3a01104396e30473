// The names of threading's threads, and of multiprocessing's processes for their first threads.
//
// They are only stated in the trace. The kernel's names are short, children inherit them, and
// scripts find programs by them.
#include "adapters/python/thread_names.h"

#include <pthread.h>
#include <weft/weft.h>

#include <cstdio>
#include <ctime>

#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

/// Makes a native function a method. Every version has it, though not in the stable API.
extern "C" PyAPI_FUNC(PyObject*) PyInstanceMethod_New(PyObject* function);

namespace weft::python {
namespace {

thread_local struct {
  char text[128];
  time_t stated_at;
} own_name;

/// After a Thread or a Process. A name that cannot be had is left out.
void take_name_of(PyObject* owner) {
  const Ref name(PyObject_GetAttrString(owner, "name"));
  if (const char* text = name ? PyUnicode_AsUTF8AndSize(name.get(), nullptr) : nullptr) {
    std::snprintf(own_name.text, sizeof own_name.text, "%s", text);
    own_name.stated_at = -1;
    repeat_thread_name();
  }
  PyErr_Clear();
}

bool is_instance_of(PyObject* object, const char* type_name) {
  const Ref name = attribute(Ref(PyObject_Type(object)), "__name__");
  return name && PyUnicode_CompareWithASCIIString(name.get(), type_name) == 0;
}

/// Not for a greenlet, nor for the stand-in that threading makes for a thread of a native library,
/// nor for the main thread, whose name says less than the program's.
bool is_this_thread(PyObject* thread) {
  const Ref ident(PyObject_GetAttrString(thread, "_ident"));
  const bool is_same = ident && PyLong_AsUnsignedLong(ident.get()) == PyThread_get_thread_ident();
  PyErr_Clear();
  return is_same && !is_instance_of(thread, "_DummyThread") &&
         !is_instance_of(thread, "_MainThread");
}

/// These two have the method that they stand in for as `plain`.
PyObject* call_and_name_thread(PyObject* plain, PyObject* arguments, PyObject* keywords) {
  PyObject* result = PyObject_Call(plain, arguments, keywords);
  if (result == nullptr) return nullptr;
  if (PyTuple_Size(arguments) > 0 && is_this_thread(PyTuple_GetItem(arguments, 0)))
    take_name_of(PyTuple_GetItem(arguments, 0));
  return result;
}

PyObject* name_process_and_call(PyObject* plain, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_Size(arguments) > 0) take_name_of(PyTuple_GetItem(arguments, 0));
  return PyObject_Call(plain, arguments, keywords);
}

Ref wrap(PyMethodDef& definition, const Ref& plain) {
  return Ref(plain ? PyCFunction_NewEx(&definition, plain.get(), nullptr) : nullptr);
}

bool wrap_method(const Ref& type, PyMethodDef& definition) {
  const Ref function = wrap(definition, attribute(type, definition.ml_name));
  const Ref method(function ? PyInstanceMethod_New(function.get()) : nullptr);
  return method && PyObject_SetAttrString(type.get(), definition.ml_name, method.get()) == 0;
}

bool wrap_setter(const Ref& type, PyMethodDef& definition) {
  const Ref plain = attribute(type, definition.ml_name);
  const Ref setter = wrap(definition, attribute(plain, "fset"));
  const Ref ours(setter ? PyObject_CallMethod(plain.get(), "setter", "O", setter.get()) : nullptr);
  return ours && PyObject_SetAttrString(type.get(), definition.ml_name, ours.get()) == 0;
}

void adapt_threading(PyObject* module) {
  // A new thread calls the first before it runs its target.
  static PyMethodDef start = function_with_keywords("_set_native_id", call_and_name_thread);
  static PyMethodDef rename = function_with_keywords("name", call_and_name_thread);
  const Ref type(PyObject_GetAttrString(module, "Thread"));
  if (!wrap_method(type, start) || !wrap_setter(type, rename)) give_up_on("a thread's name");
}

void adapt_multiprocessing(PyObject* module) {
  static PyMethodDef start = function_with_keywords("_bootstrap", name_process_and_call);
  const Ref process(PyObject_GetAttrString(module, "process"));
  if (!wrap_method(attribute(process, "BaseProcess"), start)) give_up_on("a process's name");
}

}  // namespace

void repeat_thread_name() {
  auto& [text, stated_at] = own_name;
  if (text[0] == '\0') return;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  if (std::exchange(stated_at, time.tv_sec) != time.tv_sec)
    WEFT_INSTANT("weft", "thread_name", WEFT_STR("name", text));
}

void watch_thread_names() {
  pthread_atfork(nullptr, nullptr, [] { own_name = {}; });
  when_imported("threading", adapt_threading);
  when_imported("multiprocessing", adapt_multiprocessing);
}

}  // namespace weft::python
