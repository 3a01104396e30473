#pragma once

#include "python/record/values.h"

namespace weft::python {

/// Adds the functions that make no Scope. Most are those of weft.h, without their prefix.
bool add_calls(PyObject* module);

}  // namespace weft::python
