#include "python/record/callers.h"

namespace weft::python {
namespace {

PyObject* is_plain;
PyObject* can_suspend;

/// It keeps `code` alive, so that no other takes its address.
struct KnownCode {
  PyObject* code;
  bool is_plain;
};

constexpr int kCodeBits = 12;
KnownCode known_codes[1 << kCodeBits];

[[gnu::noinline]] Course ask_for_course(PyFrameObject* caller, PyObject* code, KnownCode& known) {
  if (known.code != code) {
    const Ref plain(PyObject_CallFunctionObjArgs(is_plain, code, nullptr));
    if (!plain) return Course::kRaised;
    const Ref old_code(known.code);
    known = {new_reference(code), plain.get() == Py_True};
    if (known.is_plain) return Course::kStraight;
  }
  const Ref answer(PyObject_CallFunctionObjArgs(can_suspend, caller, nullptr));
  if (!answer) return Course::kRaised;
  return answer.get() == Py_True ? Course::kSuspendable : Course::kStraight;
}

}  // namespace

bool prepare_callers() {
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
  if (known.code == code && known.is_plain) [[likely]]
    return Course::kStraight;
  return ask_for_course(caller, code, known);
}

}  // namespace weft::python
