#pragma once

#include <weft/weft.h>

#include "python/record/values.h"

namespace weft::python {

/// Adds the type weft.Frame.
bool add_frames(PyObject* module);

/// For a frame that has just begun. Null if it has raised an exception.
PyObject* make_frame(weft_frame handle);

}  // namespace weft::python
