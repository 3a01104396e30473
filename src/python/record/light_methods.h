// Before Python 3.14, most of the time of a `with` statement goes on making two bound methods,
// which the collector must track. These methods are bound in a plain object, for a fraction of
// that.
#pragma once

#include "python/record/values.h"

namespace weft::python {

/// Replaces a method of `type` whose flags are METH_FASTCALL. It acts as it did.
bool lighten_method(PyTypeObject* type, const PyMethodDef& method);

}  // namespace weft::python
