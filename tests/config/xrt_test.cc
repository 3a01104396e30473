#include <fmt/core.h>

#include "config_test.h"

namespace weft::test {
namespace {

class Xrt : public ConfigTest {
 protected:
  CaptureConfig debug(const std::string& keys) const { return from_file("[Debug]\n" + keys); }
  /// They begin on line 4.
  CaptureConfig aie(const std::string& keys) const {
    return debug("aie_trace=true\n[AIE_trace_settings]\n" + keys);
  }
  CaptureConfig tiles(const std::string& items) const {
    return aie("tile_based_aie_tile_metrics = " + items);
  }
};

TEST_F(Xrt, KindsOfTracingAreCategoriesAndEngines) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"", "-opencl:* -xrt:* -host:* -device:* -aie:* -tile:*", "-* -tiles"},
      {"opencl_trace=true", "+opencl:* -xrt:* +host:* -device:*", "-* -tiles"},
      {"lop_trace=1", "+opencl:* -xrt:* +host:*", "-* -tiles"},
      {"native_xrt_trace=true", "-opencl:* +xrt:* +host:*", "-* -tiles"},
      {"xrt_trace=true", "-opencl:* +xrt:* +host:*", "-* -tiles"},
      {"host_trace=true\nopencl_trace=false", "+opencl:* +xrt:* +host:*", "-* -tiles"},
      {"device_trace=coarse", "-host:* +device:* -aie:*", "+* -tiles"},
      {"aie_trace=true", "-device:* +aie:* +tile:*", "-* +tiles"},
  };
  for (const auto& [keys, events, engines] : cases) {
    const CaptureConfig config = debug(keys);
    EXPECT_TRUE(contains(event_rules(config), events));
    EXPECT_EQ(engine_rules(config), engines) << keys;
    EXPECT_EQ(warnings(config), "");
  }
}

TEST_F(Xrt, NarrowerTileItemsWin) {
  EXPECT_EQ(engine_rules(tiles("{1,1}:off ; { 0, 0 } : {3,1} : functions")),
            "-* -tiles +0,0:3,1 -1,1:1,1");
  EXPECT_EQ(engine_rules(tiles("{1,1}:off")), "-* +tiles -1,1:1,1");
  EXPECT_EQ(engine_rules(aie("graph_based_aie_tile_metrics = g:k:functions")), "-* -tiles +tiles");
}

TEST_F(Xrt, Stalls) {
  for (const auto& [value, kinds] :
       {std::pair{"off", 0U}, {"memory", 1U}, {"dataflow", 2U}, {"pipe", 2U}, {"all", 7U}}) {
    EXPECT_EQ(debug(fmt::format("device_trace=fine\nstall_trace={}", value)).stall_kinds, kinds);
  }
  EXPECT_EQ(tiles("all:functions").stall_kinds, 0U);
  EXPECT_EQ(tiles("all:partial_stalls").stall_kinds, 6U);
  const CaptureConfig manual = tiles("all:all:functions_all_stalls");
  EXPECT_EQ(manual.stall_kinds, 7U);
  EXPECT_EQ(warnings(manual), "");
}

TEST_F(Xrt, BuffersAndOffload) {
  EXPECT_EQ(debug("trace_buffer_size = 2 m\n[AIE_trace_settings]\nbuffer_size=8M").buffer_bytes,
            10 * kMiB);
  EXPECT_EQ(debug("trace_buffer_size=8K").buffer_bytes, 64 * kKiB);
  EXPECT_EQ(debug("continuous_trace=false").mode, BufferMode::kStream);
  EXPECT_EQ(debug("continuous_trace=true").drain_period, 10 * kMillisecond);
  EXPECT_EQ(debug("trace_buffer_offload_interval_ms=5").drain_period, 5 * kMillisecond);
  EXPECT_EQ(aie("buffer_offload_interval_us=100").drain_period, kMillisecond);
  EXPECT_EQ(debug("trace_file_dump_interval_s=3").flush_period, 3 * kSecond);
  EXPECT_EQ(aie("file_dump_interval_s=4").flush_period, 4 * kSecond);
  const CaptureConfig config = debug("profiling_directory = \"a; b\"");
  EXPECT_EQ(config.output, "a; b/trace.weft");
  EXPECT_TRUE(config.make_output_folder);
}

TEST_F(Xrt, Start) {
  using enum Condition::Kind;
  const std::tuple<std::string, Condition::Kind, uint64_t, std::string> cases[] = {
      {"start_time = 1.5MS", kTime, 1'500'000, ""},
      {"start_type = time\nstart_time = 4000", kTime, 4000, ""},
      {"start_type = iteration", kFrame, 1, ""},
      {"start_type = iteration\nstart_iteration = 40", kFrame, 40, ""},
      {"start_type = kernel_event0", kEvent, 1, "*:event0"},
  };
  for (const auto& [keys, kind, number, pattern] : cases) {
    const Condition start = aie(keys).start_on.value();
    EXPECT_EQ(std::tie(start.kind, start.number, start.pattern), std::tie(kind, number, pattern));
  }
  EXPECT_FALSE(aie("start_time = 0").start_on);
}

TEST_F(Xrt, WhatXrtRunsOnWithIsAWarning) {
  const std::pair<std::string, std::string> cases[] = {
      {"continuous_trace=on",
       "c:2: continuous_trace is \"on\"; use true or false (taken as false)"},
      {"device_trace=fien", "c:2: device_trace is \"fien\"; use off, fine, coarse or accel"},
      {"trace_buffer_size=lots", "c:2: trace_buffer_size is \"lots\"; use a size from 8K to 4G"},
      {"trace_file_dump_interval_s=-1", "use a whole number"},
      {"opencl_summary=true", "c:2: opencl_summary is ignored in [debug]"},
      {"stall_trace=all", "c:2: stall_trace is ignored: it needs device_trace"},
      {"aie_trace=1\naie_trace=0", "c:2: aie_trace is ignored: line 3 sets it again"},
      {"[AIE_trace_settings]\nstart_iteration=2", "c:3: start_iteration is ignored: it needs"},
      {"[AIE_trace_settings]\ntile_based_aie_tile_metrics=all:functions", "needs aie_trace"},
  };
  for (const auto& [keys, part] : cases) {
    const CaptureConfig config = debug(keys);
    EXPECT_EQ(config.warnings.size(), 1U) << keys;
    EXPECT_TRUE(contains(warnings(config), part));
    EXPECT_EQ(settings(config), settings(debug("")));
  }
  EXPECT_TRUE(contains(warnings(tiles("{3,1}:{0,0}:functions")), "with the lowest first"));
  EXPECT_TRUE(contains(warnings(tiles("all:stalls")), "c:4: tile_based_aie_tile_metrics is"));
  EXPECT_TRUE(contains(warnings(aie("start_time=9")), "cycles at 1 GHz"));
}

TEST_F(Xrt, CommentsMayFollowValues) {
  EXPECT_EQ(settings(debug("  host_trace = true ; why\n  device_trace = fine # why")),
            settings(debug("host_trace=true\ndevice_trace=fine")));
}

TEST_F(Xrt, BadSyntaxAndTooManyRangesAreRefused) {
  EXPECT_TRUE(contains(file_refusal("[Debug]\n\nhost_trace true"), "c:3: expected [Section], key"));
  std::string items;
  for (int column = 0; column < 62; ++column) items += fmt::format("{{{},0}}:functions;", column);
  EXPECT_EQ(tiles(items).engine_rules.size(), 64U);
  EXPECT_TRUE(contains(refusal([&] { tiles(items + "all:off"); }), "c:4: there are over 64 rules"));
}

}  // namespace
}  // namespace weft::test
