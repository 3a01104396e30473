#pragma once

#include "python/record/label.h"

namespace weft::python {

struct Block;

/// The Python object weft.Scope. It may be entered many times, also at once.
struct Scope {
  enum Kind { kSlice, kSpan, kFrame, kTask };

  PyObject head;
  Kind kind;
  /// Of a slice or span.
  Label label{};
  /// The id of a frame or task.
  uint64_t subject = 0;
  /// Those that are open, the latest first.
  Block* blocks = nullptr;
  /// How many more are open, which began while nothing was recorded.
  size_t unrecorded = 0;
};

inline Scope& scope_of(PyObject* object) { return *reinterpret_cast<Scope*>(object); }

Ref new_scope(Scope::Kind kind, uint64_t subject = 0);

/// Adds the type, and the functions that make one.
bool add_scopes(PyObject* module);

}  // namespace weft::python
