// Runs a generator around each call of a Python function, and leaves the function as it is.
//
// torch.compile traces PyTorch's hooks and any wrapper, and guards on them. It does not look at the
// pointer through which native code calls a function, so that is what changes here. Tracebacks,
// signatures, pickles and TorchScript do not show it either.
#pragma once

#include "adapters/python/cpython.h"

namespace weft::python {

/// `watcher` gets the call's arguments, and must yield once. The call happens there, and the type
/// of its exception, or None, is sent in. A function has one watcher: the first.
///
/// Python 3.11 does not use the pointer where Python code calls the function with plain arguments.
bool watch_calls(PyObject* function, PyObject* watcher);

/// No watcher runs before this, or after one has failed. torch.compile compiles every frame that
/// begins under it, and `set_eval_frame` is its function that turns that off.
void start_watching(PyObject* set_eval_frame);

}  // namespace weft::python
