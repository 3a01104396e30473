// Brings libweft-onnx.so into a program that calls ONNX Runtime. It is a part of the preload.
#include "adapters/preload/hook.h"
#include "adapters/preload/loader.h"
#include "adapters/preload/places.h"

namespace weft::preload {
namespace {

using GetApiBase = const void* (*)();
using Wrap = const void* (*)(const void* api_base);

/// Each is owned by a runtime's entry point.
Places runtimes;
/// The adapter serves one runtime: the first that is called.
std::atomic<const void*> traced_runtime;
std::atomic<const void*> traced_base;

const void* api_base_of(const void* entry) {
  const auto get_base = reinterpret_cast<GetApiBase>(const_cast<void*>(entry));
  const void* first = nullptr;
  if (!traced_runtime.compare_exchange_strong(first, entry) && first != entry) return get_base();
  const void* base = traced_base.load();
  if (base != nullptr) return base;
  base = get_base();
  // The adapter calls the runtime at exit, whatever the program has closed by then.
  Object::at(entry).keep_loaded();
  Object::at(base).keep_loaded();
  if (void* wrap = load_adapter("libweft-onnx.so", "weft_onnx_wrap", "ONNX Runtime"))
    base = reinterpret_cast<Wrap>(wrap)(base);
  traced_base.store(base);
  return base;
}

bool is_entry(const char* name) { return same_text(name, "OrtGetApiBase"); }

void* stand_in_for(const char* /*name*/, void* entry, FoundBy /*found_by*/) {
  if (Object::at(&runtimes).contains(entry)) return entry;
  const std::optional<size_t> place = runtimes.find_or_take(entry);
  if (!place) return entry;
  return for_place(*place, []<size_t kPlace> {
    return reinterpret_cast<void*>(+[] { return api_base_of(runtimes.owner(kPlace)); });
  });
}

}  // namespace

constinit const Hook onnx_hook{is_entry, stand_in_for};

}  // namespace weft::preload
