#include "adapters/python/torch/watched_calls.h"

#include <atomic>

#include "adapters/python/scripts.h"

using VectorCall = PyObject* (*)(PyObject*, PyObject* const*, size_t, PyObject*);

// These are public, but not in the stable API of Python 3.10.
extern "C" {
PyAPI_FUNC(VectorCall) PyVectorcall_Function(PyObject*);           // from 3.11
PyAPI_FUNC(void) PyFunction_SetVectorcall(PyObject*, VectorCall);  // from 3.12
PyAPI_FUNC(void) PyThreadState_EnterTracing(PyThreadState*);       // from 3.11
PyAPI_FUNC(void) PyThreadState_LeaveTracing(PyThreadState*);
}

namespace weft::python {
namespace {

/// By the address of each watched function, so that it can be freed: the address of its own
/// VectorCall, its watcher, and a weak reference that removes the entry.
PyObject* watched_functions;
PyObject* eval_frame_setter;
std::atomic<bool> is_watching;

/// Says once that PyTorch is not recorded, for the exception that is set.
void stop_watching() {
  if (!is_watching.exchange(false)) return PyErr_Clear();
  give_up_on("PyTorch");
}

/// Where an object keeps its VectorCall, in the versions that have no function to set it.
VectorCall& old_slot_of(PyObject* callable) {
  struct TypeHead {
    PyVarObject head;
    const char* name;
    Py_ssize_t basic_size, item_size;
    void* deallocate;
    Py_ssize_t vector_call_offset;
  };
  const auto* type = reinterpret_cast<const TypeHead*>(callable->ob_type);
  return *reinterpret_cast<VectorCall*>(reinterpret_cast<char*>(callable) +
                                        type->vector_call_offset);
}

VectorCall vector_call_of(PyObject* callable) {
  return minor_version() < 12 ? old_slot_of(callable) : PyVectorcall_Function(callable);
}

void set_vector_call(PyObject* function, VectorCall call) {
  if (minor_version() < 12) {
    old_slot_of(function) = call;
  } else {
    PyFunction_SetVectorcall(function, call);
  }
}

VectorCall plain_call_in(PyObject* entry) {
  return reinterpret_cast<VectorCall>(PyLong_AsVoidPtr(PyTuple_GetItem(entry, 0)));
}

/// The function is about to be freed, though a finalizer may still call it.
PyObject* forget_function(PyObject* address, PyObject* /*weak_reference*/) {
  set_vector_call(static_cast<PyObject*>(PyLong_AsVoidPtr(address)),
                  plain_call_in(PyDict_GetItem(watched_functions, address)));
  return PyDict_DelItem(watched_functions, address) == 0 ? none() : nullptr;
}

/// Takes the exception that is set, if any, out of the way.
class HeldException {
 public:
  HeldException() {
    PyObject* parts[3] = {};
    PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    type_.reset(parts[0]);
    value_.reset(parts[1]);
    traceback_.reset(parts[2]);
  }

  PyObject* type_or_none() const { return type_ ? type_.get() : Py_None; }
  PyObject* traceback() const { return traceback_.get(); }
  void restore() { PyErr_Restore(type_.release(), value_.release(), traceback_.release()); }

 private:
  Ref type_, value_, traceback_;
};

/// While this lives, torch.compile sees no frames of this thread, and nor do debuggers.
class Unobserved {
 public:
  Unobserved() : callback_(PyObject_CallFunctionObjArgs(eval_frame_setter, Py_None, nullptr)) {
    if (!callback_) stop_watching();
    if (PyThreadState_EnterTracing != nullptr) PyThreadState_EnterTracing(PyThreadState_Get());
  }

  ~Unobserved() {
    if (PyThreadState_LeaveTracing != nullptr) PyThreadState_LeaveTracing(PyThreadState_Get());
    if (!callback_ || callback_.get() == Py_None) return;
    HeldException exception;
    const Ref ignored(PyObject_CallFunctionObjArgs(eval_frame_setter, callback_.get(), nullptr));
    exception.restore();
  }

 private:
  Ref callback_;
};

/// Whether `frame` was given `other` as an argument, as itself or in `*args`.
bool was_given(const Ref& frame, const Ref& other) {
  const Ref locals = attribute(frame, "f_locals");
  const Ref values(locals ? PyMapping_Values(locals.get()) : nullptr);
  for (Py_ssize_t i = 0; values && i < PyList_Size(values.get()); ++i) {
    PyObject* value = PyList_GetItem(values.get(), i);
    const Py_ssize_t size = PyTuple_Size(value);
    if (value == other.get() || (size > 0 && PyTuple_GetItem(value, size - 1) == other.get()))
      return true;
    PyErr_Clear();
  }
  return false;
}

/// Of the exception that is set. A signal's handler is given the frame that it has interrupted.
bool is_from_signal_handler() {
  HeldException exception;
  bool is_found = false;
  Ref caller;
  for (Ref link(new_reference(exception.traceback())); link && link.get() != Py_None && !is_found;
       link = attribute(link, "tb_next")) {
    Ref frame = attribute(link, "tb_frame");
    is_found = caller && was_given(frame, caller);
    caller = std::move(frame);
  }
  exception.restore();
  return is_found;
}

/// What a watcher raises if PyTorch's insides are not as it expects. Anything else, such as Ctrl-C,
/// is meant for the program.
bool is_watchers_fault() {
  for (PyObject* type : {PyExc_AttributeError, PyExc_LookupError, PyExc_TypeError, PyExc_ValueError,
                         PyExc_RecursionError}) {
    if (PyErr_ExceptionMatches(type) != 0) return !is_from_signal_handler();
  }
  return false;
}

/// False if the program is to get an exception.
bool resume(PyObject* generator, PyObject* sent) {
  PyObject* yielded = nullptr;
  const bool has_raised = PyIter_Send(generator, sent, &yielded) == PYGEN_ERROR;
  Py_DecRef(yielded);
  if (has_raised && !is_watchers_fault()) return false;
  if (has_raised) stop_watching();
  return true;
}

PyObject* call_watched(PyObject* function, PyObject* const* arguments, size_t count,
                       PyObject* keywords) {
  const Ref address(PyLong_FromVoidPtr(function));
  if (!address) return nullptr;
  PyObject* entry = PyDict_GetItem(watched_functions, address.get());
  const VectorCall plain = plain_call_in(entry);
  if (!is_watching) return plain(function, arguments, count, keywords);

  Ref generator;
  {
    const Unobserved unobserved;
    PyObject* watcher = PyTuple_GetItem(entry, 1);
    generator.reset(vector_call_of(watcher)(watcher, arguments, count, keywords));
    // If the arguments are wrong, the function says so in its own words.
    if (!generator) PyErr_Clear();
    if (generator && !resume(generator.get(), Py_None)) return nullptr;
  }
  Ref result(plain(function, arguments, count, keywords));
  if (!generator) return result.release();

  HeldException exception;
  if (const Unobserved unobserved; !resume(generator.get(), exception.type_or_none()))
    return nullptr;
  exception.restore();
  return result.release();
}

}  // namespace

bool watch_calls(PyObject* function, PyObject* watcher) {
  if (watched_functions == nullptr) watched_functions = PyDict_New();
  const Ref address(watched_functions != nullptr ? PyLong_FromVoidPtr(function) : nullptr);
  if (!address) return false;
  if (PyDict_GetItem(watched_functions, address.get()) != nullptr) return true;

  static PyMethodDef definition{"forget_function", forget_function, METH_O};
  const Ref forget(PyCFunction_NewEx(&definition, address.get(), nullptr));
  if (!forget) return false;
  void* plain = reinterpret_cast<void*>(vector_call_of(function));
  const Ref entry(Py_BuildValue("NON", PyLong_FromVoidPtr(plain), watcher,
                                PyWeakref_NewRef(function, forget.get())));
  if (!entry || PyDict_SetItem(watched_functions, address.get(), entry.get()) != 0) return false;
  set_vector_call(function, call_watched);
  return true;
}

void start_watching(PyObject* set_eval_frame) {
  eval_frame_setter = new_reference(set_eval_frame);
  is_watching = true;
}

}  // namespace weft::python
