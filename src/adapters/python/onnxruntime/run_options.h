// Python's RunOptions has no switch for a run's profile. But it is a wrapper of the C API's
// OrtRunOptions, which has. So a profiled run gets a new one, in which the C API switches it on.
#pragma once

#include <optional>
#include <string>

#include "adapters/onnx/caveats.h"
#include "adapters/python/cpython.h"

namespace weft::python::onnxruntime {

/// Finds out where the module's objects keep the address of what they wrap, from an `example` for
/// which that address is known. False if that fails. `copy` is RunOptionsCopier.copy.
bool understand_run_options(PyObject* run_options_class, PyObject* copy, PyObject* example,
                            const void* wrapped);

/// Sets `profiled` to options that act as the program's, which may be None, and profile the run. Or
/// tells why not. An exception may then be set, such as a signal handler's; it is the program's.
std::optional<onnx::Gap> make_profiled_options(PyObject* programs, const std::string& prefix,
                                               Ref& profiled);

}  // namespace weft::python::onnxruntime
