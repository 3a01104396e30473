#include "adapters/gstreamer/library.h"

#include <dlfcn.h>

namespace weft::gstreamer {

bool bind_library(const char* path) {
  // It is never closed, since the hooks stay.
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  bool has_all = library != nullptr;
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    if (has_all) function = reinterpret_cast<Function>(dlsym(library, name));
    has_all = function != nullptr;
  };
#define WEFT_BIND(name) bind(name, #name);
  WEFT_GSTREAMER_FUNCTIONS(WEFT_BIND)
#undef WEFT_BIND
  const bool has_needed = has_all;
  bind(gst_clock_id_get_clock, "gst_clock_id_get_clock");
  dlerror();
  return has_needed;
}

bool is_a(const void* object, const char* type_name) {
  const GType type = g_type_from_name(type_name);
  return type != 0 && g_type_is_a(G_OBJECT_TYPE(object), type) != 0;
}

}  // namespace weft::gstreamer
