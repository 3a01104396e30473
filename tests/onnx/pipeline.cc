// Runs a model inside an element of a GStreamer pipeline, and knows nothing of Weft.
#include <gst/gst.h>

#include <cstdio>

#include "network.h"

namespace {

void detect(GstElement* /*element*/, GstBuffer* /*buffer*/, Network* network) { network->run(); }

}  // namespace

int main(int argc, char** argv) try {
  gst_init(&argc, &argv);
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Network network({environment, argv[1], options});

  GstElement* pipeline = gst_parse_launch(
      "videotestsrc name=camera num-buffers=4 ! queue ! identity name=detect ! fakesink", nullptr);
  GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline), "detect");
  g_signal_connect(element, "handoff", G_CALLBACK(detect), &network);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  gst_message_unref(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(element);
  gst_object_unref(pipeline);
} catch (const std::exception& error) {
  std::fprintf(stderr, "onnx_pipeline: %s\n", error.what());
  return 1;
}
