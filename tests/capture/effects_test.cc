// What each key of the other tools' configs does to a real capture.
#include <fmt/core.h>

#include <filesystem>

#include "base/shell_words.h"
#include "capture/capture_test.h"

namespace weft::test {
namespace {

#define SHARED_DATA WEFT_SOURCE_DIR "/../shared/data"

class Effects : public CaptureTest {
 protected:
  /// The config alone chooses the sources.
  Outcome record(const std::string& config, const std::string& steps) const {
    write("config", config);
    Outcome outcome =
        run("rm -f *.weft started stop; WEFT_OPTIONS= weft record -c config -- steps " + steps);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  /// How many frames are in the file while the program is still running, once `wait` has passed.
  std::string frames_meanwhile(const std::string& config, const std::string& wait) const {
    write("config", config);
    return output_of(
        "rm -f started stop; count() { weft query trace.weft.partial --csv -e 'select count(*) "
        "from frame' 2>/dev/null | tail -1; }\n"
        "weft record -c config -- steps frames:300 touch:started idle:stop &\n"
        "await 'test -e started'; " +
        wait + "; count; touch stop; wait $!");
  }

  std::string list(const std::string& sql, const std::string& trace = "trace.weft") const {
    return query("select ifnull(group_concat(item, ' '), '-') from (" + sql + ")", trace);
  }
  std::string categories() const { return list("select category item from instant"); }
  std::string engines() const {
    return list("select replace(engine, ',', '.') item from task_run order by task_id");
  }
  std::string counters() const {
    return list("select distinct category item from track where kind = 'counter' order by 1");
  }
};

std::string source(const std::string& name, const std::string& rest = "") {
  return fmt::format("data_sources {{ config {{ name: '{}' {} }} }}\n", name, rest);
}

const std::string kEvents = source("track_event");
const std::string kBuffer = "buffers { size_kb: 8192 }\n";

using PerfettoConfig = Effects;

TEST_F(PerfettoConfig, BuffersAndFillPolicy) {
  const std::string kept = "select min(number) = 0, max(number) = 9999, count(*) / 1000 from frame";
  record("buffers { size_kb: 256 fill_policy: RING_BUFFER }" + kEvents, "frames:10000");
  EXPECT_EQ(query(kept), "0,1,1");
  record("buffers { size_kb: 256 fill_policy: DISCARD }" + kEvents, "frames:10000");
  EXPECT_EQ(query(kept), "1,0,1");
  record("buffers { size_kb: 256 } buffers { size_kb: 4096 fill_policy: DISCARD }" +
             source("track_event", "target_buffer: 1"),
         "frames:10000");
  EXPECT_EQ(query(kept), "1,1,10");
}

TEST_F(PerfettoConfig, Duration) {
  EXPECT_EQ(record(kBuffer + kEvents + "duration_ms: 700",
                   "mark:early idle:trace.weft mark:late recording")
                .out,
            "0\n");
  EXPECT_EQ(list("select name item from instant"), "early");
}

TEST_F(PerfettoConfig, WriteIntoFileAndItsPeriod) {
  const std::string streamed = kBuffer + kEvents + "write_into_file: true file_write_period_ms: ";
  EXPECT_EQ(frames_meanwhile(streamed + "100", "await '[ $(count) = 300 ]'"), "300");
  EXPECT_EQ(frames_meanwhile(streamed + "600000", "sleep 1.5"), "0");
  EXPECT_EQ(frames_meanwhile(kBuffer + kEvents + "file_write_period_ms: 100", "sleep 1.5"), "0");
}

TEST_F(PerfettoConfig, OutputPath) {
  record(kBuffer + kEvents + "write_into_file: true output_path: 'my trace'", "frames:1");
  EXPECT_EQ(output_of("ls"), "config\nmy trace");
  EXPECT_TRUE(read("my trace").starts_with('\n'));
}

TEST_F(PerfettoConfig, Categories) {
  const auto kept = [&](const std::string& lists) {
    record(kBuffer + source("track_event", "track_event_config { " + lists + " }"), "engines");
    return categories();
  };
  EXPECT_EQ(kept("enabled_categories: 'host'"), "host xrt opencl device aie tile user");
  EXPECT_EQ(kept("enabled_categories: 'host' disabled_categories: '*'"), "host");
  EXPECT_EQ(kept("enabled_categories: ['*', 'tile'] disabled_categories: ['t*', 'x*', 'user']"),
            "host opencl device aie tile");
  record(kBuffer, "engines");
  EXPECT_EQ(categories(), "-");
}

TEST_F(PerfettoConfig, FtraceEvents) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  const auto tables = [&](const std::string& fields) {
    record(kBuffer + kEvents + source("linux.ftrace", "ftrace_config { " + fields + " }"),
           "frames:50:1000 'shell:sleep 0.01'");
    return query(
        "select (select count(*) > 0 from sched), (select count(*) > 0 from interrupt), "
        "(select count(*) > 0 from kernel_event where name like '%hrtimer_start')");
  };
  EXPECT_EQ(tables("ftrace_events: 'sched/sched_switch'"), "1,0,0");
  EXPECT_EQ(tables("ftrace_events: 'irq/softirq_entry'"), "0,1,0");
  EXPECT_EQ(tables("ftrace_events: 'timer/hrtimer_start'"), "0,0,1");
}

TEST_F(PerfettoConfig, SystemAndProcessStatistics) {
  record(kBuffer + kEvents, "sleep:100");
  EXPECT_EQ(counters(), "-");
  record(kBuffer +
             source("linux.sys_stats",
                    "sys_stats_config { meminfo_period_ms: 20 meminfo_counters: MEMINFO_CACHED }"),
         "sleep:1000");
  EXPECT_EQ(query("select name, count(*) between 5 and 200 from counter join track on id = "
                  "track_id group by 1"),
            "Cached,1");
  record(kBuffer + source("linux.sys_stats", "sys_stats_config { stat_period_ms: 50 }"),
         "sleep:300");
  EXPECT_TRUE(contains(counters(), "load"));
  record(
      kBuffer + source("linux.process_stats", "process_stats_config { proc_stats_poll_ms: 100 }"),
      "sleep:500");
  EXPECT_EQ(query("select distinct process.name from counter join track on id = track_id join "
                  "process using (upid) where track.name = 'VmRSS'"),
            "steps");
}

TEST_F(PerfettoConfig, TheVendorsFields) {
  const auto vendor = [](const std::string& fields) {
    return kBuffer + kEvents + source("linux.sys_stats", "sys_stats_config { " + fields + " }");
  };
  // Only full chunks are drained, so some frames stay behind.
  EXPECT_GT(std::stoi(frames_meanwhile(vendor("bputrace_period_ms: 20") +
                                           "write_into_file: true file_write_period_ms: 600000",
                                       "await '[ $(count) -gt 100 ]'")),
            100);

  WEFT_REQUIRE(run("unshare -rm mount -t tmpfs tmpfs /sys/class").status == 0,
               "needs a mount namespace");
  write("config", vendor("ddrinfo_period_ms: 100 ion_period_ms: 100 bpuinfo_period_ms: 100"));
  write("meminfo", "MemTotal: 9 kB\nCmaFree: 7 kB\n");
  output_of(
      "unshare -rm bash -ec 'mount -t tmpfs tmpfs /sys/class; mount -t tmpfs tmpfs "
      "/sys/devices/system\n"
      "mount --bind meminfo /proc/meminfo; mkdir -p /sys/class/devfreq/ddr "
      "/sys/devices/system/bpu/bpu0\n"
      "echo 800 >/sys/class/devfreq/ddr/cur_freq; echo 42 >/sys/devices/system/bpu/bpu0/ratio\n"
      "WEFT_OPTIONS= weft record -c config -- steps sleep:50'");
  EXPECT_EQ(list("select distinct value item from counter order by 1"), "42 800 7168");
}

TEST_F(PerfettoConfig, AnyOtherKeyGetsAWarningAndAnErrorComesFirst) {
  EXPECT_TRUE(
      contains(record(kBuffer + "notify_traceur: true", "").err, "weft: config:2: notify_traceur"));
  write("config", "buffers {\n size_kb: 64\n fill_policy: RING\n}");
  const Outcome outcome = run("weft record -c config -- touch ran");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.err, "weft: config:3: fill_policy is \"RING\"; use RING_BUFFER or DISCARD\n");
  EXPECT_EQ(read("ran"), "(missing)");
}

class XrtIni : public Effects {
 protected:
  void record(const std::string& config, const std::string& steps = "engines") const {
    write("xrt.ini", config);
    output_of("rm -f *.weft; weft record -c xrt.ini -- steps " + steps);
  }
  std::string stalls() const { return list("select distinct kind item from stall order by 1"); }
};

TEST_F(XrtIni, HostDeviceAndTileTracing) {
  const auto kept = [&](const std::string& keys) {
    record("[Debug]\n" + keys);
    return categories() + " / " + engines();
  };
  EXPECT_EQ(kept("host_trace=false"), "user / -");
  EXPECT_EQ(kept("host_trace=true"), "host xrt opencl user / -");
  EXPECT_EQ(kept("opencl_trace=true"), "host opencl user / -");
  EXPECT_EQ(kept("native_xrt_trace=true"), "host xrt user / -");
  EXPECT_EQ(kept("device_trace=fine"), "device user / dma");
  EXPECT_EQ(kept("aie_trace=true"), "aie tile user / tile(0.0) tile(0.1) tile 1. 0 aie_2_3");
}

TEST_F(XrtIni, TileRangesAndStalls) {
  const std::string tiles =
      "[Debug]\naie_trace=true\n[AIE_trace_settings]\ntile_based_aie_tile_metrics=";
  record(tiles + "{0,0}:{1,0}:functions");
  EXPECT_EQ(engines() + " / " + stalls(), "tile(0.0) tile 1. 0 / -");
  record(tiles + "all:all:functions_all_stalls; {0,1}:off");
  EXPECT_EQ(engines() + " / " + stalls(), "tile(0.0) tile 1. 0 aie_2_3 / lock memory stream");
  record("[Debug]\ndevice_trace=fine\nstall_trace=memory");
  EXPECT_EQ(stalls(), "memory");
}

TEST_F(XrtIni, BufferSizes) {
  const auto mebibytes = [&](const std::string& config) {
    record(config, "'shell:du -m --apparent-size $WEFT_CAPTURE/*.buffer | cut -f1 >size'");
    return read("size");
  };
  // Names take the rest.
  EXPECT_EQ(mebibytes("[Debug]\ndevice_trace=fine\ntrace_buffer_size=5M"), "6\n");
  EXPECT_EQ(mebibytes("[Debug]\naie_trace=true\n[AIE_trace_settings]\nbuffer_size=9M"), "10\n");
}

TEST_F(XrtIni, ProfilingDirectory) {
  record("[Debug]\nprofiling_directory=a/b", "frames:1");
  EXPECT_EQ(frames("a/b/trace.weft"), "0,0,1");
}

TEST_F(XrtIni, OffloadInterval) {
  const std::string config = "[Debug]\ndevice_trace=fine\ntrace_file_dump_interval_s=600\n";
  EXPECT_EQ(frames_meanwhile(config, "sleep 1.5"), "0");
  EXPECT_GT(std::stoi(frames_meanwhile(config + "trace_buffer_offload_interval_ms=5",
                                       "await '[ $(count) -gt 100 ]'")),
            100);
}

TEST_F(XrtIni, StartByTimeIterationOrEvent) {
  const std::string settings = "[Debug]\naie_trace=true\n[AIE_trace_settings]\nstart_type=";
  record(settings + "iteration\nstart_iteration=7", "frames:10");
  EXPECT_EQ(frames(), "7,9,3");
  record(settings + "kernel_event0", "frames:4 mark:event0 frames:2");
  EXPECT_EQ(frames(), "4,5,2");
  record(settings + "time\nstart_time=1500ms", "mark:early sleep:2500 mark:late");
  EXPECT_EQ(list("select name item from instant"), "late");
}

class UcpVariables : public Effects {
 protected:
  static constexpr const char* kLog = "HB_UCP_ENABLE_PERFETTO=false HB_UCP_TRACE_LOG_LEVEL=0 ";
};

TEST_F(UcpVariables, TheTraceLog) {
  output_of(std::string(kLog) + "HB_UCP_LOG_PATH=ucp_log.txt steps frames:3 log:hello");
  EXPECT_TRUE(contains(read("ucp_log.txt"), "message=hello"));
  EXPECT_EQ(frames("ucp_log.txt"), "0,2,3");
  output_of("weft summary ucp_log.txt; weft convert ucp_log.txt -o log.pftrace");

  output_of(std::string(kLog) + "steps frames:2 2>&1 | cat >terminal");
  EXPECT_EQ(frames("terminal"), "0,1,2");
  EXPECT_EQ(output_of("ls"), "log.pftrace\nterminal\nucp_log.txt");
}

TEST_F(UcpVariables, WhatSwitchesItOff) {
  for (const std::string variables :
       {"HB_UCP_TRACE_LOG_LEVEL=6 HB_UCP_LOG_PATH=log",
        "HB_UCP_ENABLE_PERFETTO=false HB_UCP_PERFETTO_CONFIG_PATH=x.json"}) {
    const Outcome outcome = run(variables + " steps recording; ls");
    EXPECT_EQ(outcome.out + outcome.err, "0\n") << variables;
  }
}

TEST_F(UcpVariables, AValueThatMakesNoSenseIsPointedOut) {
  for (const std::string variable : {"HB_UCP_ENABLE_PERFETTO", "HB_UCP_TRACE_LOG_LEVEL"}) {
    const Outcome outcome = run(variable + "=yes steps recording; ls");
    EXPECT_EQ(outcome.out, "0\n");
    EXPECT_TRUE(contains(outcome.err, variable + " is \"yes\"; use "));
  }
}

TEST_F(UcpVariables, TheVariablesAreLeftToHorizonsOwnRuntime) {
  const Outcome outcome = run(std::string(kLog) + "HB_UCP_LOG_PATH=log with_horizon; ls");
  EXPECT_EQ(outcome.out + outcome.err, "");
  output_of("WEFT_OUTPUT=trace.weft with_horizon");
  EXPECT_EQ(query("select count(*) from task"), "4");
}

class VendorSamples : public Effects {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(std::filesystem::exists(SHARED_DATA), "needs ../shared");
    WEFT_REQUIRE(run("perfetto-query").status == 0, "needs Perfetto's trace processor");
  }

  /// The frames' operators in Perfetto, and whatever it complains of.
  std::string in_perfetto(const std::string& trace, const std::string& more = "") const {
    return output_of(
        "perfetto-query " + trace + " " +
        shell_quote("select count(*) from slice where category = 'dnn' and name = 'infer' " + more +
                    " union all select name from stats where severity != 'info' and value > 0") +
        " | tail -n +2");
  }
};

TEST_F(VendorSamples, TheVendorsInProcessSteps) {
  output_of(
      "unset WEFT_OPTIONS; cp " SHARED_DATA
      "/ucp/ucp_in_process.* .\n"
      "export HB_UCP_PERFETTO_CONFIG_PATH=ucp_in_process.json\nexport HB_UCP_ENABLE_PERFETTO=true\n"
      "infer --frame_count 40 --thread_num 8 --fps 0; await 'test -e ucp.pftrace'");
  EXPECT_EQ(in_perfetto("ucp.pftrace"), "40");
}

TEST_F(VendorSamples, TheVendorsSystemSteps) {
  output_of("unset WEFT_OPTIONS; cp " SHARED_DATA
            "/ucp/ucp_system.* .\n"
            "weft record -c ucp_system.cfg -o ucp.pftrace 2>told & await 'grep -qs \"recording the "
            "system\" told'\n"
            "HB_UCP_PERFETTO_CONFIG_PATH=ucp_system.json HB_UCP_ENABLE_PERFETTO=true infer "
            "--frame_count 40 --fps 0\n"
            "kill $! || true; wait $!");
  EXPECT_EQ(in_perfetto("ucp.pftrace",
                        "union all select count(*) > 0 from counter join counter_track t on t.id = "
                        "track_id where t.name like '%Cached%'"
                        "union all select count(*) > 0 from sched"),
            geteuid() == 0 ? "40\n1\n1" : "40\n1\n0");
}

TEST_F(VendorSamples, EachConfigDrivesACaptureOfInfer) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SHARED_DATA)) {
    const std::string name = entry.path().filename();
    if (!name.ends_with("xrt.ini") && !name.starts_with("ucp_")) continue;
    ++count;
    output_of("WEFT_OPTIONS= weft record -c " + shell_quote(entry.path().string()) +
              " -o trace.weft -- infer --frame-count 5 --fps 0");
    EXPECT_EQ(query("select count(*), count(distinct frame_id) from task join task_run on task_id "
                    "= id where frame_id is not null"),
              "100,5")
        << entry.path();
  }
  EXPECT_GE(count, 8);
}

}  // namespace
}  // namespace weft::test
