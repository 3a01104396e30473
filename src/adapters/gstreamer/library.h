// The functions of the program's own GStreamer and GLib. The adapter links neither, so it loads on
// a machine that has none, and never brings a second copy into a program.
#pragma once

#define GST_USE_UNSTABLE_API
#include <gst/gst.h>

// All are in GStreamer 1.8.
#define WEFT_GSTREAMER_FUNCTIONS(X)  \
  X(g_mutex_lock)                    \
  X(g_mutex_unlock)                  \
  X(g_object_class_find_property)    \
  X(g_object_get)                    \
  X(g_object_get_qdata)              \
  X(g_object_ref)                    \
  X(g_object_set_qdata_full)         \
  X(g_object_unref)                  \
  X(g_quark_from_static_string)      \
  X(g_quark_try_string)              \
  X(g_type_from_name)                \
  X(g_type_is_a)                     \
  X(g_type_register_static_simple)   \
  X(gst_buffer_get_type)             \
  X(gst_buffer_list_get)             \
  X(gst_buffer_list_length)          \
  X(gst_buffer_n_memory)             \
  X(gst_buffer_peek_memory)          \
  X(gst_caps_get_size)               \
  X(gst_caps_get_structure)          \
  X(gst_clock_get_time)              \
  X(gst_element_class_get_metadata)  \
  X(gst_element_get_base_time)       \
  X(gst_element_get_clock)           \
  X(gst_event_parse_caps)            \
  X(gst_event_parse_segment)         \
  X(gst_is_initialized)              \
  X(gst_message_parse_qos)           \
  X(gst_message_parse_state_changed) \
  X(gst_object_get_parent)           \
  X(gst_pad_get_peer)                \
  X(gst_proxy_pad_get_internal)      \
  X(gst_registry_get)                \
  X(gst_registry_lookup_feature)     \
  X(gst_registry_remove_feature)     \
  X(gst_sample_get_buffer)           \
  X(gst_sample_get_type)             \
  X(gst_segment_to_running_time)     \
  X(gst_structure_get_fraction)      \
  X(gst_tracer_get_type)             \
  X(gst_tracer_register)             \
  X(gst_tracing_register_hook)       \
  X(gst_version)

namespace weft::gstreamer {

// In this namespace, each name is a pointer that hides the function itself.
#undef g_object_ref
#undef g_type_is_a
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define WEFT_DECLARE(name) inline decltype(&::name) name;
WEFT_GSTREAMER_FUNCTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE
/// Null before 1.16.
inline GstClock* (*gst_clock_id_get_clock)(GstClockID id);

/// Finds them in the library that is loaded from `path`. False if one is missing.
bool bind_library(const char* path);

/// A reference to a GObject, or null.
template <class T>
class Ref {
 public:
  explicit Ref(void* owned) : object_(static_cast<T*>(owned)) {}
  Ref(Ref&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }
  ~Ref() {
    if (object_ != nullptr) g_object_unref(object_);
  }

  T* get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_;
};

/// Whether a GObject is of the type with that name, which need not be loaded.
bool is_a(const void* object, const char* type_name);

/// A property that this release's element may lack. `Value` must be of the property's size.
template <class Value>
Value property_or(GstElement* element, const char* name, Value value) {
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != nullptr)
    g_object_get(element, name, &value, nullptr);
  return value;
}

}  // namespace weft::gstreamer
