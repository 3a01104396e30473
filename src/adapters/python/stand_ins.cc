// Brings libweft-python.so into CPython. It is a part of the preload.
//
// A sitecustomize would hide the user's own, show in PYTHONPATH, and be passed over under -I. So
// it takes the place of one entry in the interpreter's table of built-in modules: that of a module
// which every start imports, before any of the user's code.
#include <dlfcn.h>

#include <atomic>

#include "adapters/preload/hook.h"
#include "adapters/preload/imports.h"
#include "adapters/preload/loader.h"
#include "adapters/python/entry.h"

namespace weft::preload {
namespace {

/// CPython's struct _inittab.
struct BuiltInModule {
  const char* name;
  void* (*initialize)();
};

/// In the first interpreter that is loaded.
std::atomic<const void*> interpreter_code;
void* (*plain_initialize)();

void* replace_in_interpreter(const char* name, void* stand_in) {
  static struct {
    const char* name;
    void* stand_in;
    void* replaced;
  } order;
  order = {name, stand_in, nullptr};
  replace_imports(
      Object::at(interpreter_code), [](const char* other) { return same_text(other, order.name); },
      [](const char*, void* function) {
        order.replaced = function;
        return order.stand_in;
      });
  dlerror();
  return order.replaced;
}

void* initialize_with_adapter() {
  static std::atomic_flag has_started;
  if (!has_started.test_and_set()) {
    if (void* start = load_adapter("libweft-python.so", "weft_python_start", "Python"))
      reinterpret_cast<decltype(&weft_python_start)>(start)(replace_in_interpreter);
  }
  return plain_initialize();
}

void notice_python(const Object& object) {
  const void* code = definition_in(object, "Py_GetVersion");
  void* table = code != nullptr ? definition_in(object, "PyImport_Inittab") : nullptr;
  const void* none = nullptr;
  if (table == nullptr || !interpreter_code.compare_exchange_strong(none, code)) return;
  for (BuiltInModule* module = *static_cast<BuiltInModule**>(table); module->name != nullptr;
       ++module) {
    if (!same_text(module->name, "_codecs")) continue;
    plain_initialize = module->initialize;
    module->initialize = initialize_with_adapter;
    return;
  }
}

}  // namespace

constinit const Hook python_hook{[](const char*) { return false; }, nullptr, notice_python};

}  // namespace weft::preload
