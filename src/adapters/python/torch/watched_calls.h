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

/// torch.compile compiles every frame that begins under it. This function of its turns that off
/// while a watcher runs.
void hide_watchers_with(PyObject* set_eval_frame);

/// Says once that PyTorch is not recorded, for the exception that is set. No watcher runs again.
void stop_watching();

}  // namespace weft::python
