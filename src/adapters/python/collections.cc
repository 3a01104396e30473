// Garbage collections, as slices.
#include <weft/weft.h>

#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

namespace weft::python {
namespace {

/// Collections do not overlap.
weft_scope collection;

long generation_in(PyObject* facts) {
  PyObject* number = nullptr;
  Py_ssize_t position = 0;
  // It comes first, and a look-up by name would make a string.
  const long generation =
      PyDict_Next(facts, &position, nullptr, &number) != 0 ? PyLong_AsLong(number) : -1;
  if (generation < 0) PyErr_Clear();
  return generation;
}

PyObject* on_collection(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count == 2 && PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0) {
    collection = WEFT_BEGIN("python", "gc", WEFT_INT("generation", generation_in(arguments[1])));
  } else {
    weft_scope_end(std::exchange(collection, {}));
  }
  return none();
}

}  // namespace

void watch_collections() {
  static PyMethodDef definition = fast_function("weft_collection", on_collection);
  const Ref module(PyImport_ImportModule("gc"));
  const Ref callbacks = attribute(module, "callbacks");
  const Ref callback(callbacks ? PyCFunction_NewEx(&definition, nullptr, nullptr) : nullptr);
  // The list is the interpreter's, so the program gets the same from an import of its own.
  if (!callback || PyList_Append(callbacks.get(), callback.get()) != 0 ||
      PyDict_DelItemString(PyImport_GetModuleDict(), "gc") != 0) {
    give_up_on("garbage collection");
  }
}

}  // namespace weft::python
