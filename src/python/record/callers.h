// Whether a block that is being entered contains an `await`. weft/_suspension.py decides that; this
// remembers the functions for which it need not be asked.
#pragma once

#include "python/record/values.h"

namespace weft::python {

enum class Course { kStraight, kSuspendable, kRaised };

bool prepare_callers();

/// Of the block that `caller` is entering. It may run any Python code.
Course course_of_block(PyFrameObject* caller);

}  // namespace weft::python
