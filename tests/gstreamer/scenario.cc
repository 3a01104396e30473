// gstreamer_scenario SCENARIO PIPELINE: a program that knows nothing of Weft. Each scenario does
// something to the elements with certain names. It prints how many buffers reached the element
// `out`.
#include <CL/cl.h>
#include <gst/app/app.h>

#include <atomic>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

namespace {

GstElement* pipeline;
std::atomic<int> received;

/// The pipeline keeps it alive.
GstElement* named(const char* name) {
  GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline), name);
  if (element != nullptr) gst_object_unref(element);
  return element;
}

using Probe = std::function<void(GstPadProbeInfo*)>;

void add_probe(const char* element, const char* pad_name, GstPadProbeType type, Probe probe) {
  GstPad* pad = gst_element_get_static_pad(named(element), pad_name);
  gst_pad_add_probe(
      pad, type,
      [](GstPad*, GstPadProbeInfo* info, void* data) {
        (*static_cast<Probe*>(data))(info);
        return GST_PAD_PROBE_OK;
      },
      new Probe(std::move(probe)), [](void* data) { delete static_cast<Probe*>(data); });
  gst_object_unref(pad);
}

void on_buffer(const char* element, const char* pad, const std::function<void(GstBuffer*)>& act) {
  add_probe(element, pad, GST_PAD_PROBE_TYPE_BUFFER,
            [act](GstPadProbeInfo* info) { act(GST_PAD_PROBE_INFO_BUFFER(info)); });
}

void await(const std::function<bool()>& condition) {
  while (!condition()) g_usleep(1000);
}

void set_state(GstState state) {
  gst_element_set_state(pipeline, state);
  gst_element_get_state(pipeline, nullptr, nullptr, GST_CLOCK_TIME_NONE);
}

void start() { gst_element_set_state(pipeline, GST_STATE_PLAYING); }

void await_end() {
  GstMessage* message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) std::puts("error");
  gst_message_unref(message);
}

void play() {
  start();
  await_end();
}

/// Set once `element` is given the end of the stream.
const std::atomic<bool>& end_at(const char* element) {
  static std::atomic<bool> has_ended;
  add_probe(element, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPadProbeInfo* info) {
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS) has_ended = true;
  });
  return has_ended;
}

/// The element `slow` takes 300 ms for its 20th buffer.
void sleep_once() {
  static int count = 0;
  if (++count == 20) g_usleep(300'000);
}

void stall(const char* pad) {
  on_buffer("slow", pad, [](GstBuffer*) { sleep_once(); });
  play();
}

void stall_render() {
  void (*on_handoff)(GstElement*, GstBuffer*, GstPad*, void*) = [](auto...) { sleep_once(); };
  g_signal_connect(named("slow"), "handoff", G_CALLBACK(on_handoff), nullptr);
  play();
}

/// Nothing gets into `out` until all has gone into `queue`.
void overflow() {
  const auto& has_ended = end_at("queue");
  on_buffer("out", "sink", [&](GstBuffer*) { await([&] { return has_ended.load(); }); });
  play();
}

/// Ends with buffers in every element.
void seek_and_pause() {
  set_state(GST_STATE_PAUSED);
  g_usleep(400'000);
  for (int round = 0; round < 4; ++round) {
    set_state(GST_STATE_PLAYING);
    await([goal = received + 5] { return received >= goal; });
    if (round == 2) {
      set_state(GST_STATE_PAUSED);
      g_usleep(400'000);
    } else if (round != 3) {
      gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, round * GST_SECOND);
    }
  }
}

/// Prints what an element or a muxer could notice of each buffer.
void inspect() {
  on_buffer("out", "sink", [](GstBuffer* buffer) {
    int metas = 0;
    for (void* state = nullptr; gst_buffer_iterate_meta(buffer, &state) != nullptr;) ++metas;
    std::printf("writable %d pooled %d metas %d flags %x pts %" G_GUINT64_FORMAT "\n",
                gst_buffer_is_writable(buffer), buffer->pool != nullptr, metas,
                GST_BUFFER_FLAGS(buffer), buffer->pts);
  });
  play();
}

/// Gives each sample of the appsink `from` to `use`.
void pull_all(const std::function<void(GstSample*)>& use) {
  while (GstSample* sample = gst_app_sink_pull_sample(GST_APP_SINK(named("from")))) {
    use(sample);
    gst_sample_unref(sample);
  }
}

void pull_at_end() {
  const auto& has_ended = end_at("from");
  start();
  await([&] { return has_ended.load(); });
  pull_all([](GstSample*) { ++received; });
}

/// Passes what `make` makes of each buffer from the appsink `from` to the appsrc `to`.
void forward(GstBuffer* (*make)(GstBuffer*)) {
  auto* to = GST_APP_SRC(named("to"));
  start();
  pull_all(
      [&](GstSample* sample) { gst_app_src_push_buffer(to, make(gst_sample_get_buffer(sample))); });
  gst_app_src_end_of_stream(to);
  await_end();
}

/// Pushes 5 lists of 4 buffers into the appsrc `to`.
void push_lists() {
  auto* to = GST_APP_SRC(named("to"));
  start();
  for (int number = 0; number < 20;) {
    GstBufferList* list = gst_buffer_list_new();
    for (int i = 0; i < 4; ++i) {
      GstBuffer* buffer = gst_buffer_new_allocate(nullptr, 16, nullptr);
      buffer->pts = number++ * GST_MSECOND;
      gst_buffer_list_add(list, buffer);
    }
    gst_app_src_push_buffer_list(to, list);
  }
  gst_app_src_end_of_stream(to);
  await_end();
}

/// The element `filter` copies each buffer to a device.
void use_opencl() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, nullptr, nullptr);
  on_buffer("filter", "sink", [&](GstBuffer* buffer) {
    char data[1024] = {};
    gst_buffer_extract(buffer, 0, data, sizeof data);
    clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof data, data, 0, nullptr, nullptr);
  });
  play();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"play", play},
      {"again",
       [] {
         play();
         set_state(GST_STATE_NULL);
         play();
       }},
      {"stall", [] { stall("sink"); }},
      {"stall-output", [] { stall("src"); }},
      {"stall-render", stall_render},
      {"overflow", overflow},
      {"seek", seek_and_pause},
      {"inspect", inspect},
      {"pull-at-end", pull_at_end},
      {"forward", [] { forward([](GstBuffer* buffer) { return gst_buffer_ref(buffer); }); }},
      {"forward-new",
       [] { forward([](GstBuffer*) { return gst_buffer_new_allocate(nullptr, 16, nullptr); }); }},
      {"lists", push_lists},
      {"opencl", use_opencl}};
  gst_init(&argc, &argv);
  if (argc != 3 || !scenarios.contains(argv[1])) return 2;
  pipeline = gst_parse_launch(argv[2], nullptr);
  if (named("out") != nullptr) on_buffer("out", "sink", [](GstBuffer*) { ++received; });
  scenarios.at(argv[1])();
  set_state(GST_STATE_NULL);
  gst_object_unref(pipeline);
  std::printf("%d\n", received.load());
}
