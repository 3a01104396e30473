#include "gstreamer/gstreamer_test.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/shell_words.h"

namespace weft::test {

void GStreamerTest::SetUp() {
  WEFT_REQUIRE(std::filesystem::exists(WEFT_BINARY_DIR "/tests/gstreamer_scenario"),
               "needs libgstreamer-plugins-base1.0-dev");
}

// GLib keeps much until the program ends. The variables that come first in `command` win.
std::string GStreamerTest::plain(const std::string& command) {
  return fmt::format(
      "env GST_REGISTRY={} OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR={} "
      "ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0 LD_PRELOAD={} env {}",
      shell_quote(WEFT_BINARY_DIR "/tests/gstreamer-registry"),
      shell_quote(WEFT_BINARY_DIR "/tests/pocl-cache"), shell_quote(SANITIZER_RUNTIME), command);
}

std::string GStreamerTest::recorded(const std::string& command) {
  return plain("weft record -o trace.weft -- env " + command);
}

int GStreamerTest::record(const std::string& pipeline, const std::string& scenario) const {
  return std::stoi(output_of(
      recorded(fmt::format("gstreamer_scenario {} {}", scenario, shell_quote(pipeline)))));
}

std::string GStreamerTest::frames() const {
  return query(
      "select stream, replace(status, 'missed', 'ok') as fate, count(*) from frame group by 1, 2");
}

std::string GStreamerTest::frames_in(const std::string& element) const {
  return query(
      fmt::format("select count(distinct frame_id) from slice join frame on frame.id = frame_id "
                  "where name = '{}' and slice.ts < frame.ts + frame.dur + 100000",
                  element));
}

std::string pictures(int count, const std::string& properties) {
  return fmt::format(
      "videotestsrc name=camera num-buffers={} {} ! "
      "video/x-raw,format=I420,width=64,height=48,framerate=30/1 ! ",
      count, properties);
}

}  // namespace weft::test
