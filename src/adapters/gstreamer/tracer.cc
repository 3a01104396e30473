// The tracer: it registers with GStreamer, and passes each hook on to the thread's Worker.
#include <utility>

#include "adapters/gstreamer/bridge.h"
#include "adapters/gstreamer/entry.h"
#include "adapters/gstreamer/worker.h"

namespace weft::gstreamer {
namespace {

constexpr const char* kTracerName = "weft";

// These are set before any hook is called.
bool sees_chain;
GType buffer_type;
GType sample_type;

void on_push(GstPad* pad, GstBuffer* buffer) {
  Worker::get().begin_push(pad, {.buffer = buffer}, sees_chain);
}

void on_push_list(GstPad* pad, GstBufferList* list) {
  Worker::get().begin_push(pad, {.list = list}, sees_chain);
}

void on_chain(GstPad* pad, GstBuffer* buffer) {
  Worker::get().begin_chain(pad, {.buffer = buffer});
}

void on_chain_list(GstPad* pad, GstBufferList* list) {
  Worker::get().begin_chain(pad, {.list = list});
}

void on_pushed(GstPad* /*pad*/, GstFlowReturn result) { Worker::get().end_push(result); }

void on_pull(GstPad* pad, guint64 /*offset*/, guint /*size*/) { Worker::get().begin_pull(pad); }

void on_pulled(GstPad* /*pad*/, GstBuffer* buffer, GstFlowReturn result) {
  Worker::get().end_pull(result == GST_FLOW_OK ? buffer : nullptr);
}

void on_event(GstPad* pad, GstEvent* event) { Worker::get().notice_event(pad, event); }

void on_relink(GstPad* /*source*/, GstPad* /*sink*/, gint /*result*/) { forget_links(); }

void on_add_pad(GstElement* /*element*/, GstPad* /*pad*/) { forget_links(); }

void on_remove_pad(GstElement* element, GstPad* pad) {
  if (const auto record = known_record(element)) record->remove_pad(pad);
}

void change_state(const std::shared_ptr<Element>& element, GstMessage* message) {
  GstState from{};
  GstState to{};
  gst_message_parse_state_changed(message, &from, &to, nullptr);
  element->change_state(from, to, now_ns());
  if (to >= GST_STATE_PAUSED) {
    Bridge::get().add(element);
  } else {
    Bridge::get().remove(*element);
  }
}

void on_message(GstElement* poster, GstMessage* message) {
  const GstMessageType type = GST_MESSAGE_TYPE(message);
  if (GST_MESSAGE_SRC(message) != &poster->object ||
      (type != GST_MESSAGE_STATE_CHANGED && type != GST_MESSAGE_QOS &&
       type != GST_MESSAGE_WARNING)) {
    return;
  }
  const std::shared_ptr<Element> element = element_record(poster);
  if (!element) return;
  if (type == GST_MESSAGE_STATE_CHANGED) return change_state(element, message);
  if (type == GST_MESSAGE_WARNING) return Worker::get().notice_warning(*element);
  guint64 pts = GST_CLOCK_TIME_NONE;
  gst_message_parse_qos(message, nullptr, nullptr, nullptr, &pts, nullptr);
  Worker::get().notice_qos(*element, static_cast<Ns>(pts));
}

void on_create(GstMiniObject* object) {
  if (object->type == sample_type) Worker::get().is_filling_sample = true;
  if (Worker* worker = Worker::find(); worker != nullptr && object->type == buffer_type)
    worker->notice_new_buffer(object);
}

/// Before 1.16 an appsink makes a sample for each buffer. Since then it lends the same one again.
void on_reference(GstMiniObject* object, gint /*count*/) {
  if (object->type == sample_type)
    Worker::get().notice_sample_of(gst_sample_get_buffer(reinterpret_cast<GstSample*>(object)));
  Worker* worker = Worker::find();
  if (worker == nullptr) return;
  if (std::exchange(worker->is_filling_sample, false)) worker->notice_sample_of(object);
  worker->notice_reference(object, 1);
}

/// Another thread may have freed the object by now.
void on_release(const void* object, gint /*count*/) {
  if (Worker* worker = Worker::find()) worker->notice_reference(object, -1);
}

/// Whether a wait will return at once.
bool is_past(GstClockEntry* wait) {
  if (wait == nullptr) return true;
  const Ref<GstClock> clock(gst_clock_id_get_clock != nullptr ? gst_clock_id_get_clock(wait)
                                                              : g_object_ref(wait->clock));
  return !clock || gst_clock_get_time(clock.get()) >= GST_CLOCK_ENTRY_TIME(wait);
}

template <auto kHandler, class... Arguments>
void call_handler(GObject* /*tracer*/, GstClockTime /*time*/, Arguments... arguments) noexcept {
  kHandler(arguments...);
}

template <auto kHandler, class... Arguments>
GCallback callback_for(void (* /*handler*/)(Arguments...)) {
  return reinterpret_cast<GCallback>(call_handler<kHandler, Arguments...>);
}

/// False if this release has no such hook. It would then call the handler for every hook.
template <auto kHandler>
bool hook(GstTracer* tracer, const char* name) {
  if (g_quark_try_string(name) == 0) return false;
  gst_tracing_register_hook(tracer, name, callback_for<kHandler>(kHandler));
  return true;
}

/// GStreamer has found the tracer by now, and the program should not.
void leave_registry() {
  const Ref<GstPluginFeature> entry(gst_registry_lookup_feature(gst_registry_get(), kTracerName));
  if (entry) gst_registry_remove_feature(gst_registry_get(), entry.get());
}

void record_version() {
  guint parts[4] = {};
  gst_version(&parts[0], &parts[1], &parts[2], &parts[3]);
  const std::string version =
      std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." + std::to_string(parts[2]);
  weft_metadata("gstreamer", version.c_str());
}

void start_tracer(GTypeInstance* instance, void* /*type*/) noexcept {
  auto* tracer = reinterpret_cast<GstTracer*>(instance);
  leave_registry();
  record_version();
  buffer_type = gst_buffer_get_type();
  sample_type = gst_sample_get_type();
  sees_chain =
      hook<on_chain>(tracer, "pad-chain-pre") && hook<on_chain_list>(tracer, "pad-chain-list-pre");
  hook<on_push>(tracer, "pad-push-pre");
  hook<on_pushed>(tracer, "pad-push-post");
  hook<on_push_list>(tracer, "pad-push-list-pre");
  hook<on_pushed>(tracer, "pad-push-list-post");
  hook<on_pull>(tracer, "pad-pull-range-pre");
  hook<on_pulled>(tracer, "pad-pull-range-post");
  hook<on_event>(tracer, "pad-push-event-pre");
  hook<on_relink>(tracer, "pad-link-post");
  hook<on_relink>(tracer, "pad-unlink-post");
  hook<on_add_pad>(tracer, "element-add-pad");
  hook<on_remove_pad>(tracer, "element-remove-pad");
  hook<on_message>(tracer, "element-post-message-pre");
  hook<on_create>(tracer, "mini-object-created");
  hook<on_reference>(tracer, "mini-object-reffed");
  hook<on_release>(tracer, "mini-object-unreffed");
}

bool register_tracer() {
  const GType type =
      g_type_register_static_simple(gst_tracer_get_type(), "WeftTracer", sizeof(GstTracerClass),
                                    nullptr, sizeof(GstTracer), start_tracer, GTypeFlags{});
  return gst_tracer_register(nullptr, kTracerName, type) != 0;
}

}  // namespace
}  // namespace weft::gstreamer

const char* weft_gstreamer_add_tracer(const char* library, const char* tracers) {
  using namespace weft::gstreamer;
  static const bool is_bound = bind_library(library);
  if (!is_bound || weft::gstreamer::gst_is_initialized() == 0) return tracers;
  static const bool is_registered = register_tracer();
  static const std::string all = tracers != nullptr && *tracers != '\0'
                                     ? std::string(tracers) + ";" + kTracerName
                                     : kTracerName;
  return is_registered ? all.c_str() : tracers;
}

int weft_gstreamer_clock_wait(WeftClockWait wait, void* clock_id, int64_t* jitter) {
  using namespace weft::gstreamer;
  Worker& worker = Worker::get();
  if (!is_past(static_cast<GstClockEntry*>(clock_id))) worker.begin_wait();
  // How late the caller is. A clock leaves it alone if the wait is called off before it begins.
  int64_t lateness = INT64_MIN;
  const Ns from = now_ns();
  const int result = wait(clock_id, &lateness);
  const bool is_known = lateness != INT64_MIN;
  if (is_known && jitter != nullptr) *jitter = lateness;
  worker.end_wait(from,
                  is_known && lateness > -INT64_MAX / 2 ? std::max<Ns>(1, from - lateness) : 0);
  return result;
}
