#include "adapters/gstreamer/traits.h"

#include <gst/base/gstbasesrc.h>

#include <string_view>

namespace weft::gstreamer {
namespace {

bool is_any_of(GstElement* element, std::initializer_list<const char*> types) {
  return std::ranges::any_of(types, [&](const char* type) { return is_a(element, type); });
}

Role role_of(GstElement* element) {
  if (is_a(element, "GstAppSrc")) return Role::kAppSource;
  if (is_a(element, "GstAppSink")) return Role::kAppSink;
  if (is_a(element, "GstAudioBaseSink")) return Role::kAudioSink;
  if (is_any_of(element, {"GstQueue", "GstQueue2", "GstMultiQueue"})) return Role::kQueue;
  if (is_any_of(element, {"GstIdentity", "GstValve"})) return Role::kGate;
  if (is_any_of(element, {"GstTee", "GstInputSelector", "GstOutputSelector"})) return Role::kSwitch;
  if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK) && element->numsrcpads == 0)
    return Role::kSink;
  return GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE) ? Role::kSource : Role::kOther;
}

}  // namespace

Traits traits_of(GstElement* element) {
  auto* type = reinterpret_cast<GstElementClass*>(G_OBJECT_GET_CLASS(element));
  const char* classes = gst_element_class_get_metadata(type, GST_ELEMENT_METADATA_KLASS);
  const auto is = [words = std::string_view(classes != nullptr ? classes : "")](const char* word) {
    return words.find(word) != std::string_view::npos;
  };
  Traits traits{.role = role_of(element),
                .unpacks = is("Demux") || is("Depay"),
                .parses = is("Parser") || is("Decoder") || is_a(element, "GstTypeFindElement"),
                .packs = is("Muxer") || is("Payloader") || is("Encoder"),
                .joins = is("Muxer") || is_a(element, "GstAggregator"),
                .may_spool = is_a(element, "GstQueue2")};
  traits.is_plumbing = traits.role == Role::kQueue || traits.role == Role::kSwitch ||
                       traits.is_sink() || is_a(element, "GstCapsFilter");
  if (traits.role == Role::kQueue || traits.role == Role::kAppSink) {
    traits.flow = Flow::kQueued;
  } else if (is_a(element, "GstVideoRate")) {
    traits.flow = Flow::kPicked;
  } else if (is("Muxer")) {
    traits.flow = Flow::kInterleaved;
  } else if ((is("Encoder") || is("Decoder")) && !is("Audio")) {
    traits.flow = Flow::kReordered;
  }
  return traits;
}

Settings settings_of(GstElement* element) {
  Settings settings;
  if (is_a(element, "GstQueue")) {
    settings.leak = static_cast<Settings::Leak>(property_or<gint>(element, "leaky", 0));
    settings.most_buffers = property_or<guint>(element, "max-size-buffers", 0);
  }
  if (is_a(element, "GstAppSink")) {
    if (property_or<gboolean>(element, "drop", FALSE) != 0) settings.leak = Settings::Leak::kOldest;
    settings.most_buffers = property_or<guint>(element, "max-buffers", 0);
    settings.lends_buffers = property_or<gboolean>(element, "buffer-list", FALSE) == 0;
  }
  if (is_a(element, "GstBaseSink")) {
    settings.max_lateness = property_or<gint64>(element, "max-lateness", kNoTime);
    settings.reports_drops = property_or<gboolean>(element, "qos", FALSE) != 0;
  }
  if (is_a(element, "GstBaseSrc")) {
    settings.is_live = reinterpret_cast<GstBaseSrc*>(element)->is_live != 0;
    settings.stamps_captures =
        settings.is_live &&
        (!is_a(element, "GstAppSrc") || property_or<gboolean>(element, "do-timestamp", FALSE) != 0);
  }
  return settings;
}

}  // namespace weft::gstreamer
