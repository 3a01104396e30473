// The names of threading's threads, and of multiprocessing's processes for their first threads.
//
// They are only stated in the trace. The kernel's names are short, children inherit them, and
// scripts find programs by them. Only a thread itself can state its name, so it states one that
// another has given it when it next takes the GIL.
#include "adapters/python/thread_names.h"

#include <pthread.h>
#include <weft/weft.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <map>
#include <mutex>
#include <optional>

#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

/// Makes a native function a method. Every version has it, though not in the stable API.
extern "C" PyAPI_FUNC(PyObject*) PyInstanceMethod_New(PyObject* function);

namespace weft::python {
namespace {

struct ThreadName {
  static constexpr time_t kNoName = 0;
  static constexpr time_t kNotYet = -1;

  /// The Thread or Process that it is named after. It is only compared, and may have been freed.
  const PyObject* owner = nullptr;
  char text[128]{};
  /// In which second since boot, counted from 1.
  std::atomic<time_t> stated_at = kNoName;
};

thread_local ThreadName own_name;

/// It is never destroyed, since threads may outlive the program's end.
struct NamedThreads {
  /// Also for each name's text. No Python code runs under it.
  std::mutex mutex;
  std::map<pthread_t, ThreadName*> by_ident;
}* named_threads;

/// Registering a thread_local's destructor would wait for the loader's lock, while holding the GIL.
std::optional<pthread_key_t> end_of_thread;

void forget_this_thread(void* /*name*/) {
  const std::lock_guard lock(named_threads->mutex);
  named_threads->by_ident.erase(pthread_self());
}

/// Makes `owner` the one that this thread is named after, until the thread ends.
void adopt(const PyObject* owner) {
  if (!end_of_thread || pthread_setspecific(*end_of_thread, &own_name) != 0) return;
  const std::lock_guard lock(named_threads->mutex);
  own_name.owner = owner;
  named_threads->by_ident[pthread_self()] = &own_name;
}

/// A name that cannot be had is left out. So is that of a Thread that has ended, whose `ident` may
/// be another's by now.
void take_name_of(PyObject* owner, pthread_t ident) {
  const Ref name(PyObject_GetAttrString(owner, "name"));
  const char* text = name ? PyUnicode_AsUTF8AndSize(name.get(), nullptr) : nullptr;
  PyErr_Clear();
  if (text == nullptr || text[0] == '\0') return;
  const std::lock_guard lock(named_threads->mutex);
  const auto known = named_threads->by_ident.find(ident);
  if (known == named_threads->by_ident.end() || known->second->owner != owner) return;
  std::snprintf(known->second->text, sizeof own_name.text, "%s", text);
  known->second->stated_at = ThreadName::kNotYet;
}

bool is_instance_of(PyObject* object, const char* type_name) {
  const Ref name = attribute(Ref(PyObject_Type(object)), "__name__");
  return name && PyUnicode_CompareWithASCIIString(name.get(), type_name) == 0;
}

/// Not for a greenlet, nor for the stand-in that threading makes for a thread of a native library,
/// nor for the main thread, whose name says less than the program's.
void name_thread(PyObject* thread) {
  const Ref number(PyObject_GetAttrString(thread, "_ident"));
  const pthread_t ident = number ? PyLong_AsUnsignedLong(number.get()) : 0;
  PyErr_Clear();
  if (is_instance_of(thread, "_DummyThread") || is_instance_of(thread, "_MainThread")) return;
  if (ident == pthread_self()) adopt(thread);
  take_name_of(thread, ident);
  repeat_thread_name();
}

/// These two have the method that they stand in for as `plain`.
PyObject* call_and_name_thread(PyObject* plain, PyObject* arguments, PyObject* keywords) {
  PyObject* result = PyObject_Call(plain, arguments, keywords);
  if (result == nullptr) return nullptr;
  if (PyTuple_Size(arguments) > 0) name_thread(PyTuple_GetItem(arguments, 0));
  return result;
}

PyObject* name_process_and_call(PyObject* plain, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_Size(arguments) > 0) {
    adopt(PyTuple_GetItem(arguments, 0));
    take_name_of(PyTuple_GetItem(arguments, 0), pthread_self());
    repeat_thread_name();
  }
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
  const time_t stated_at = own_name.stated_at.load(std::memory_order_relaxed);
  if (stated_at == ThreadName::kNoName) return;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  if (stated_at == time.tv_sec + 1) return;
  const std::lock_guard lock(named_threads->mutex);
  own_name.stated_at = time.tv_sec + 1;
  WEFT_INSTANT("weft", "thread_name", WEFT_STR("name", own_name.text));
}

void watch_thread_names() {
  alignas(NamedThreads) static std::byte room[sizeof(NamedThreads)];
  // A child has none of the other threads, one of which may have held the mutex.
  const auto start_anew = [] {
    named_threads = std::construct_at(reinterpret_cast<NamedThreads*>(&room));
    own_name.stated_at = ThreadName::kNoName;
  };
  start_anew();
  if (pthread_key_t key{}; pthread_key_create(&key, forget_this_thread) == 0) end_of_thread = key;
  pthread_atfork(nullptr, nullptr, start_anew);
  when_imported("threading", adapt_threading);
  when_imported("multiprocessing", adapt_multiprocessing);
}

}  // namespace weft::python
