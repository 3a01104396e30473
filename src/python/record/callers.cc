#include "python/record/callers.h"

namespace weft::python {
namespace {

PyObject* is_plain;
PyObject* can_suspend;
PyObject* modules;

/// It keeps `code` alive, so that no other takes its address.
struct KnownCode {
  PyObject* code;
  bool is_plain;
};

constexpr int kCodeBits = 12;
KnownCode known_codes[1 << kCodeBits];

/// Once a program has greenlets, any code may be suspended. A look into sys.modules would be a
/// large part of a scope's cost, so it is repeated only when their number has changed.
bool has_greenlets() {
  static Py_ssize_t module_count;
  static bool found;
  const Py_ssize_t count = PyDict_Size(modules);
  if (count != module_count) [[unlikely]] {
    module_count = count;
    found = found || PyDict_GetItemString(modules, "greenlet") != nullptr;
  }
  return found;
}

[[gnu::noinline]] Course ask_for_course(PyFrameObject* caller, PyObject* code, KnownCode& known) {
  if (known.code != code) {
    const Ref plain(PyObject_CallFunctionObjArgs(is_plain, code, nullptr));
    if (!plain) return Course::kRaised;
    const Ref old_code(known.code);
    known = {new_reference(code), plain.get() == Py_True};
  }
  const Ref answer(PyObject_CallFunctionObjArgs(can_suspend, caller, nullptr));
  if (!answer) return Course::kRaised;
  return answer.get() == Py_True ? Course::kSuspendable : Course::kStraight;
}

}  // namespace

bool prepare_callers() {
  modules = new_reference(PyImport_GetModuleDict());
  const Ref module(PyImport_ImportModule("weft._suspension"));
  is_plain = attribute(module, "is_plain").release();
  can_suspend = is_plain != nullptr ? attribute(module, "can_suspend").release() : nullptr;
  return can_suspend != nullptr;
}

Course course_of_block(PyFrameObject* caller) {
  if (caller == nullptr) return Course::kStraight;
  auto* code = reinterpret_cast<PyObject*>(PyFrame_GetCode(caller));
  Py_DecRef(code);  // the caller still has it
  KnownCode& known = known_codes[cache_slot(code, kCodeBits)];
  if (known.code == code && known.is_plain && !has_greenlets()) [[likely]]
    return Course::kStraight;
  return ask_for_course(caller, code, known);
}

}  // namespace weft::python
