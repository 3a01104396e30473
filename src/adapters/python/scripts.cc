#include "adapters/python/scripts.h"

#include <weft/weft.h>

#include <cstdio>
#include <string>

namespace weft::python {
namespace {

/// Clears the exception, and returns its first line.
std::string take_exception() {
  // Ctrl-C was meant for the program.
  if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0) PyErr_SetInterrupt();
  PyObject* parts[3] = {};
  PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
  PyErr_NormalizeException(&parts[0], &parts[1], &parts[2]);
  const Ref type(parts[0]);
  const Ref value(parts[1]);
  const Ref traceback(parts[2]);
  const Ref message(value ? PyObject_Str(value.get()) : nullptr);
  const char* text = message ? PyUnicode_AsUTF8AndSize(message.get(), nullptr) : nullptr;
  const std::string whole = text != nullptr && *text != '\0' ? text : "an exception was raised";
  PyErr_Clear();
  return whole.substr(0, whole.find('\n'));
}

bool call_script(const char* text, PyMethodDef* functions, PyObject* subject, const char* what) {
  const Ref native(PyModule_New("weft_native"));
  if (!native || PyModule_AddFunctions(native.get(), functions) != 0) return false;
  const Ref globals(Py_BuildValue("{sssOsO}", "__name__", "weft_adapter", "__builtins__",
                                  PyEval_GetBuiltins(), "native", native.get()));
  if (!globals) return false;
  // Debuggers and coverage tools pass over a file whose name is in angle brackets.
  const Ref code(
      Py_CompileString(text, ("<weft " + std::string(what) + ">").c_str(), Py_file_input));
  if (!code || !Ref(PyEval_EvalCode(code.get(), globals.get(), globals.get()))) return false;
  const Ref adapt(PyMapping_GetItemString(globals.get(), "adapt"));
  return adapt && Ref(PyObject_CallFunctionObjArgs(adapt.get(), subject, nullptr));
}

}  // namespace

void run_script(const char* text, PyMethodDef* functions, PyObject* subject, const char* what) {
  if (!call_script(text, functions, subject, what)) give_up_on(what);
}

void give_up_on(const char* what) {
  const std::string reason = take_exception();
  std::fprintf(stderr, "weft: %s is not recorded: %s\n", what, reason.c_str());
  WEFT_LOG("python", WEFT_WARNING, "%s is not recorded: %s", what, reason.c_str());
}

}  // namespace weft::python
