#pragma once

#include "python/record/values.h"

namespace weft::python {

/// Adds `task_run(task, engine)`, whose result makes a `with` block one run of the task.
bool add_runs(PyObject* module);

}  // namespace weft::python
