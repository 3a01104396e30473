#include "adapters/gstreamer/graph.h"

namespace weft::gstreamer {
namespace {

/// Properties change without a sign, so they are read again after this long.
constexpr Ns kLifeOfLink = 250 * kMillisecond;
/// Enough for any path from a source to its parser, and an end to a loop.
constexpr int kMostPadsVisited = 64;
/// A longer duration is a mistake, and would overflow.
constexpr GstClockTime kLongestBuffer = 3600 * GST_SECOND;

std::atomic<uint64_t> link_generation = 1;
std::mutex records_mutex;

GQuark record_key() {
  static const GQuark key = g_quark_from_static_string("weft-record");
  return key;
}

template <class Record>
std::shared_ptr<Record> find_record(void* object) {
  void* holder = g_object_get_qdata(static_cast<GObject*>(object), record_key());
  return holder != nullptr ? *static_cast<std::shared_ptr<Record>*>(holder) : nullptr;
}

/// The record lives for as long as its object does, or a link that names it.
template <class Record, class Make>
std::shared_ptr<Record> record_of(void* object, Make make) {
  using Holder = std::shared_ptr<Record>;
  if (Holder known = find_record<Record>(object)) return known;
  const std::lock_guard lock(records_mutex);
  if (Holder known = find_record<Record>(object)) return known;
  auto* holder = new Holder(make());
  g_object_set_qdata_full(static_cast<GObject*>(object), record_key(), holder, [](void* owned) {
    forget_links();
    delete static_cast<Holder*>(owned);
  });
  return *holder;
}

bool is_relay(GstPad* pad) { return is_a(pad, "GstProxyPad"); }

Ref<GstElement> parent_of(GstPad* pad) {
  Ref<GstElement> parent(is_relay(pad) ? nullptr : gst_object_get_parent(&pad->object));
  return parent && is_a(parent.get(), "GstElement") ? std::move(parent) : Ref<GstElement>(nullptr);
}

End end_at(GstPad* pad) {
  if (pad == nullptr) return {};
  End end{.pad = pad, .is_relay = is_relay(pad)};
  if (const Ref<GstElement> parent = parent_of(pad)) {
    end.element = element_record(parent.get());
    end.settings = settings_of(parent.get());
  }
  if (end.element && GST_PAD_IS_SRC(pad))
    end.outlet = record_of<Outlet>(pad, [] { return std::make_shared<Outlet>(); });
  return end;
}

void add_source_pads(GstElement* element, std::vector<Ref<GstPad>>& pads) {
  g_mutex_lock(GST_OBJECT_GET_LOCK(element));
  for (const GList* pad = element->srcpads; pad != nullptr; pad = pad->next)
    pads.emplace_back(g_object_ref(pad->data));
  g_mutex_unlock(GST_OBJECT_GET_LOCK(element));
}

Ns period_of(const GstCaps* caps) {
  gint frames = 0;
  gint seconds = 0;
  if (gst_caps_get_size(caps) != 0)
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  return frames > 0 ? std::min<Ns>(GST_SECOND * seconds / frames, kLongestBuffer) : 0;
}

/// Those too large for an Ns are as good as none.
Ns to_ns(GstClockTime time) { return time <= INT64_MAX / 2 ? static_cast<Ns>(time) : kNoTime; }

}  // namespace

void Outlet::notice(GstEvent* event, Ns now) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    period_ = period_of(caps);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    const std::lock_guard lock(mutex_);
    segment_ = *segment;
    origin_.restart(now);
  }
}

Marks Outlet::marks_of(GstBuffer* buffer, const void* item) {
  Marks marks{
      .item = item,
      .buffer = buffer,
      .memory = gst_buffer_n_memory(buffer) != 0 ? gst_buffer_peek_memory(buffer, 0) : nullptr,
      .pts = to_ns(buffer->pts),
      .duration = buffer->duration <= kLongestBuffer ? to_ns(buffer->duration) : period()};
  marks.is_header = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_HEADER) &&
                    (buffer->pts & buffer->dts & buffer->duration) == GST_CLOCK_TIME_NONE;
  if (marks.pts == kNoTime) return marks;
  const std::lock_guard lock(mutex_);
  if (segment_.format == GST_FORMAT_TIME)
    marks.running_time = to_ns(gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, marks.pts));
  return marks;
}

bool Outlet::is_timed() {
  const std::lock_guard lock(mutex_);
  return segment_.format == GST_FORMAT_TIME;
}

Cargo Outlet::begin_frame(const Marks& marks, const Origin::Push& push) {
  const std::lock_guard lock(mutex_);
  return origin_.begin_frame(marks, push);
}

bool yields_frames(GstPad* pad, bool is_timed) {
  std::vector<Ref<GstPad>> pads;
  pads.emplace_back(g_object_ref(pad));
  for (size_t i = 0; i < pads.size() && i < kMostPadsVisited; ++i) {
    const Ref<GstPad> peer(gst_pad_get_peer(pads[i].get()));
    if (!peer && i == 0) return false;
    if (!peer) continue;
    if (is_relay(peer.get())) {
      Ref<GstPad> inner(gst_proxy_pad_get_internal(reinterpret_cast<GstProxyPad*>(peer.get())));
      if (inner) pads.push_back(std::move(inner));
    } else if (const Ref<GstElement> next = parent_of(peer.get())) {
      const Traits traits = traits_of(next.get());
      if (traits.unpacks || (traits.parses && !is_timed)) return false;
      if (!traits.packs) add_source_pads(next.get(), pads);
    }
  }
  return true;
}

std::shared_ptr<Element> element_record(GstElement* element) {
  if (is_a(element, "GstBin")) return nullptr;
  return record_of<Element>(element, [element] {
    const char* name = GST_OBJECT_NAME(element);
    return std::make_shared<Element>(name != nullptr ? name : "element", traits_of(element));
  });
}

std::shared_ptr<Element> known_record(GstElement* element) { return find_record<Element>(element); }

void forget_links() { ++link_generation; }

const std::shared_ptr<Link>& Links::of(GstPad* pad, Ns now) {
  if (const uint64_t generation = link_generation; generation != generation_) {
    links_.clear();
    generation_ = generation;
  }
  std::shared_ptr<Link>& link = links_[pad];
  if (!link || now - link->made > kLifeOfLink) {
    const Ref<GstPad> peer(gst_pad_get_peer(pad));
    link = std::make_shared<Link>(Link{end_at(pad), end_at(peer.get()), now});
  }
  return link;
}

}  // namespace weft::gstreamer
