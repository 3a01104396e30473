// The module's native class of sessions, which the public InferenceSession wraps. Our hooks are
// the methods of a subclass. They are native too, so they add nothing to a traceback.
#pragma once

#include <string>

#include "adapters/python/cpython.h"

namespace weft::python::onnxruntime {

/// The module's class. It is set before any hook can run.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
inline constinit PyObject* plain_class = nullptr;

/// Each gives the subclass some of its methods. False, with an exception, if the module lacks one.
bool hook_sessions(PyObject* hooked_class);
bool hook_runs(PyObject* hooked_class);

/// Puts our version of a member of `plain_class` into the subclass. The definition must last.
bool override_method(PyObject* hooked_class, PyMethodDef* method);
bool override_property(PyObject* hooked_class, PyGetSetDef* property);

/// These go past our hooks.
Ref call_plain(const char* method, PyObject* self, PyObject* arguments,
               PyObject* keywords = nullptr);
Ref get_plain(const char* property, PyObject* self);

/// A string's text. Empty for all else, and then no exception is left set.
std::string text_of(const Ref& object);

}  // namespace weft::python::onnxruntime
