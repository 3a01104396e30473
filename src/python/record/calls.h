#pragma once

#include "python/record/values.h"

namespace weft::python {

/// Adds the plain functions. Most are those of weft.h, without their prefix.
bool add_calls(PyObject* module);

}  // namespace weft::python
