// First imports, as slices, and as the moment to adapt a framework.
//
// The interpreter calls importlib's _find_and_load for each module that it does not have yet. Ours
// is native, so it adds nothing to a traceback, and it leaves the finders and loaders alone.
#include <weft/weft.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

namespace weft::python {
namespace {

struct AwaitedModule {
  const char* name;
  void (*adapt)(PyObject* module);
};

/// Filled at the start, and never freed: a daemon thread may import during the exit.
std::vector<AwaitedModule>& awaited_modules() {
  static auto* modules = new std::vector<AwaitedModule>;
  return *modules;
}

thread_local int import_depth;

PyObject* find_and_load(PyObject* plain, PyObject* arguments, PyObject* keywords) {
  PyObject* module_name = PyTuple_GetItem(arguments, 0);
  const char* text = module_name ? PyUnicode_AsUTF8AndSize(module_name, nullptr) : nullptr;
  if (text == nullptr || PyDict_GetItem(PyImport_GetModuleDict(), module_name) != nullptr) {
    PyErr_Clear();
    return PyObject_Call(plain, arguments, keywords);
  }
  const std::string_view name = text;

  // A large package has thousands of submodules, which would use up the room for names.
  weft_scope slice{};
  if (import_depth == 0 || name.find('.') == name.npos)
    slice = WEFT_BEGIN_DYNAMIC("python", ("import " + std::string(name)).c_str());
  ++import_depth;
  PyObject* module = PyObject_Call(plain, arguments, keywords);
  --import_depth;
  weft_scope_end(slice);

  for (AwaitedModule& awaited : awaited_modules()) {
    if (module != nullptr && awaited.adapt != nullptr && awaited.name == name)
      std::exchange(awaited.adapt, nullptr)(module);
  }
  return module;
}

}  // namespace

void when_imported(const char* name, void (*adapt)(PyObject* module)) {
  awaited_modules().push_back({name, adapt});
}

void watch_imports() {
  static PyMethodDef definition = function_with_keywords("_find_and_load", find_and_load);
  const Ref importlib(PyImport_ImportModule("_frozen_importlib"));
  const Ref plain = attribute(importlib, definition.ml_name);
  const Ref ours(plain ? PyCFunction_NewEx(&definition, plain.get(), nullptr) : nullptr);
  if (!ours || PyObject_SetAttrString(importlib.get(), definition.ml_name, ours.get()) != 0)
    give_up_on("importing");
}

}  // namespace weft::python
