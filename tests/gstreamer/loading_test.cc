// The tracer gets into any program, and leaves no mark.
#include <filesystem>

#include "base/shell_words.h"
#include "gstreamer/gstreamer_test.h"

namespace weft::test {
namespace {

using GStreamerLoading = GStreamerTest;

const std::string kLaunch = "gst-launch-1.0 -q " + pictures(5) + "queue ! fakesink";

TEST_F(GStreamerLoading, TheUsersTracersStillRun) {
  const std::string count = output_of(
      recorded("GST_TRACERS='latency(flags=pipeline)' GST_DEBUG=GST_TRACER:7 " + kLaunch) +
      " 2>&1 | grep -c ' latency, .*time=(guint64)[0-9]'");
  EXPECT_EQ(count, "5");
  EXPECT_EQ(frames(), "camera,ok,5");
}

TEST_F(GStreamerLoading, TheRegistryStaysAsItWas) {
  const std::string listing =
      "GST_REGISTRY=registry GST_PLUGIN_SYSTEM_PATH=plugins gst-inspect-1.0";
  output_of(
      "mkdir plugins; ln -s $(pkg-config --variable pluginsdir gstreamer-1.0)/libgstcore* plugins");
  const std::string plugins = output_of(plain(listing));
  const std::string stamp = output_of("stat -c '%i %y' registry");
  EXPECT_EQ(output_of(recorded(listing)), plugins);
  EXPECT_EQ(output_of("stat -c '%i %y' registry"), stamp);
  EXPECT_EQ(query("select count(*) from metadata where name = 'gstreamer'"), "1");

  output_of("rm registry; " + recorded(listing));
  EXPECT_EQ(run("grep -ci WeftTracer registry; grep -c libweft registry").out, "0\n0\n");
}

TEST_F(GStreamerLoading, BuffersAndOutputStayAsTheyWere) {
  const std::string program =
      "gstreamer_scenario inspect " +
      shell_quote(pictures(6) +
                  "videoconvert ! video/x-raw,format=RGB ! identity ! fakesink name=out") +
      " 2>&1";
  const std::string printed = output_of(plain(program));
  EXPECT_TRUE(contains(printed, "writable 1 pooled 1"));
  EXPECT_EQ(output_of(recorded("sh -c " + shell_quote(program))), printed);
}

TEST_F(GStreamerLoading, AProgramThatOpensItAtRunTimeIsRecorded) {
  write("play.py", R"(import ctypes, os
os.environ["GST_TRACERS"] = ""
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
pointer = ctypes.c_void_p
gst.gst_parse_launch.restype = gst.gst_element_get_bus.restype = pointer
gst.gst_init(None, None)
pipeline = pointer(gst.gst_parse_launch(b"fakesrc name=camera num-buffers=5 ! fakesink", None))
gst.gst_element_set_state(pipeline, 4)
gst.gst_bus_timed_pop_filtered(pointer(gst.gst_element_get_bus(pipeline)), ctypes.c_int64(-1), 1)
)");
  output_of(recorded("python3 play.py"));
  EXPECT_EQ(frames(), "camera,ok,5");
}

TEST_F(GStreamerLoading, AnOldReleaseIsRecorded) {
  WEFT_REQUIRE(std::filesystem::exists(OLD_GSTREAMER), "needs GStreamer 1.14 from conda-forge");
  const std::string old = "GST_REGISTRY=registry LD_LIBRARY_PATH=" OLD_GSTREAMER "/lib ";
  output_of(recorded(old + OLD_GSTREAMER "/bin/" + kLaunch));
  EXPECT_EQ(query("select distinct value from metadata where name = 'gstreamer'"), "1.14.5");
  EXPECT_EQ(frames(), "camera,ok,5");
}

}  // namespace
}  // namespace weft::test
