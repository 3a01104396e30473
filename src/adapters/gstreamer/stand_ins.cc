// Brings libweft-gstreamer.so into a program that starts GStreamer. It is a part of the preload.
//
// A plugin on GST_PLUGIN_PATH would enter the user's registry cache, and a program may set that
// variable or GST_TRACERS itself. So the tracer is registered in memory, at the moment when
// GStreamer reads GST_TRACERS. A build of GStreamer that has no tracers never reads it.
#include <dlfcn.h>

#include <atomic>
#include <cstring>

#include "adapters/gstreamer/entry.h"
#include "adapters/preload/hook.h"
#include "adapters/preload/imports.h"
#include "adapters/preload/loader.h"

namespace weft::preload {
namespace {

using GetVariable = const char* (*)(const char* name);

/// Of the first GStreamer that is loaded. A second could not register its types.
std::atomic<const char*> gstreamer_path;
std::atomic<GetVariable> plain_get_variable;
std::atomic<WeftClockWait> plain_clock_wait;
std::atomic<decltype(&weft_gstreamer_clock_wait)> recorded_clock_wait;

void* gstreamer_entry(const char* name) {
  return load_adapter("libweft-gstreamer.so", name, "GStreamer");
}

const char* get_variable(const char* name) {
  const char* value = plain_get_variable.load()(name);
  if (!same_text(name, "GST_TRACERS")) return value;
  void* add_tracer = gstreamer_entry("weft_gstreamer_add_tracer");
  if (add_tracer == nullptr) return value;
  recorded_clock_wait = reinterpret_cast<decltype(&weft_gstreamer_clock_wait)>(
      gstreamer_entry("weft_gstreamer_clock_wait"));
  return reinterpret_cast<decltype(&weft_gstreamer_add_tracer)>(add_tracer)(gstreamer_path, value);
}

/// Packagers add a hash to the name, and gstreamer-full has the plugins built in.
bool is_gstreamer(const Object& object) {
  const char* slash = object.exists() ? std::strrchr(object.path(), '/') : nullptr;
  return slash != nullptr && std::strstr(slash, "/libgstreamer-") != nullptr &&
         std::strstr(slash, "-0.10") == nullptr;
}

void notice_gstreamer(const Object& object) {
  const char* none = nullptr;
  if (!is_gstreamer(object) || !gstreamer_path.compare_exchange_strong(none, object.path())) return;
  replace_imports(
      object, [](const char* name) { return same_text(name, "g_getenv"); },
      [](const char*, void* function) {
        plain_get_variable = reinterpret_cast<GetVariable>(function);
        return reinterpret_cast<void*>(get_variable);
      });
  dlerror();
}

int clock_wait(void* clock_id, int64_t* jitter) {
  const auto recorded = recorded_clock_wait.load();
  return recorded != nullptr ? recorded(plain_clock_wait, clock_id, jitter)
                             : plain_clock_wait.load()(clock_id, jitter);
}

/// Tracers are not told of waits for the clock.
bool is_clock_wait(const char* name) { return same_text(name, "gst_clock_id_wait"); }

void* stand_in_for_wait(const char* /*name*/, void* function, FoundBy found_by) {
  const auto wait = reinterpret_cast<WeftClockWait>(function);
  if (found_by != FoundBy::kImport || wait == clock_wait) return function;
  WeftClockWait first = nullptr;
  const bool is_first = plain_clock_wait.compare_exchange_strong(first, wait) || first == wait;
  return is_first ? reinterpret_cast<void*>(clock_wait) : function;
}

}  // namespace

constinit const Hook gstreamer_hook{is_clock_wait, stand_in_for_wait, notice_gstreamer};

}  // namespace weft::preload
