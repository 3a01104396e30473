#pragma once

#include "python/record/values.h"

namespace weft::python {

/// Adds `start(output)`. It returns None if it fails, or else an object whose `with` block undoes
/// the start at its end.
bool add_start(PyObject* module);

/// For the calls that wait for the recorder. Other threads go on meanwhile.
template <auto function, class... Types>
auto without_gil(Types... values) {
  PyThreadState* thread = PyEval_SaveThread();
  const auto result = function(values...);
  PyEval_RestoreThread(thread);
  return result;
}

}  // namespace weft::python
