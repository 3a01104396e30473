// weft serve and weft ctl, as a user of qaic-trace-ctl meets them.
#include <fmt/core.h>

#include "control/control_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

using Session = ControlTest;

constexpr const char* kPcie = R"("sink": "pcie")";

TEST_F(Session, TheVendorsSampleRunsWithEverySinkAndMode) {
  WEFT_REQUIRE_SHARED_DATA();
  serving("sample=" + shared_data("qaic/trace_config.json") + R"sh(
    start_npu npu0 --cores 2; serve --device npu0
    for sink in etb etr pcie; do for mode in circular stoponfull; do
      jq ".[2] += {sink: \"$sink\", mode: \"$mode\"} | if \"$sink\" == \"etr\" then .[2].buffer_size = 1 else . end" $sample >config
      [ $sink-$mode != pcie-circular ] || cp $sample config
      ctl --config config configure; ctl --config config start
      npu-app --frames 500 --period-ms 0 --core 1 npu0
      ctl --config config stop >$sink-$mode.stop
      ctl --config config read
      cp $(ctl download -o got | grep bin$) $sink-$mode.bin
    done; done)sh");

  // The firmware logs the number of each task, and those count on from run to run.
  int before = 0;
  for (const std::string sink : {"etb", "etr", "pcie"}) {
    for (const std::string mode : {"circular", "stoponfull"}) {
      const std::string name = fmt::format("{}-{}", sink, mode);
      const std::string kept = query(
          "select min(n) = 1, max(n) = 500, count(*) = max(n) - min(n) + 1, count(*) > 5 from "
          "(select "
          "substr(message, 22) - " +
              std::to_string(before) + " n from log where source = 'NNCLog')",
          name + ".bin");
      EXPECT_EQ(kept, sink == "pcie"       ? "1,1,1,1"
                      : mode == "circular" ? "0,1,1,1"
                                           : "1,0,1,1")
          << name;
      EXPECT_EQ(query("select distinct reason from loss", name + ".bin"), sink == "pcie" ? ""
                                                                          : mode == "circular"
                                                                              ? "overwritten"
                                                                              : "buffer_full")
          << name;
      EXPECT_EQ(static_cast<bool>(contains(read(name + ".stop"), "read is needed")),
                sink != "pcie");
      before += 500;
    }
  }
  EXPECT_EQ(output_of("ls out/QID_0 | sed -E 's/[0-9]{8}_[0-9]{6}/TIME/' | sort | uniq -c | xargs"),
            "4 trace_OverDiag_TIME 4 trace_OverDiag_TIME.bin 2 trace_OverPcie_TIME 2 "
            "trace_OverPcie_TIME.bin");
  output_of("diff -r out got");
  EXPECT_EQ(query("select count(*) from instant where name = 'row'",
                  "$(ls out/QID_0/*Pcie*[0-9] | tail -1)"),
            "25000");
}

TEST_F(Session, ADevicesTraceJoinsTheHostsForExplain) {
  write_config("config", kPcie);
  serving(
      "start_npu npu0; serve --device npu0; ctl -c config configure; ctl start\n"
      "weft record -- npu-app --frames 40 --slow-frame 25 npu0; ctl stop");
  // A fast host meets the deadline, and a busy one has causes of its own.
  EXPECT_EQ(
      output_of("weft explain out/QID_0/*.bin trace.weft --json --frame 25 | jq -r "
                "'first(.streams[0].slow[0].causes[] | select(.kind == \"device\")).culprit'"),
      "maxpool");
}

TEST_F(Session, EventsAreSwitchedByCoreAndLogsBySubsystemAndTransport) {
  write_config("config", kPcie, R"(
    {"component": "sw_event", "config": [
      {"subsystem": ["neural_proc_all"], "events": ["all"]},
      {"subsystem": ["neural_proc_1"], "events": ["INNER_BEGIN", "inner_end", "io:off"]}]},
    {"component": "ulog", "config": [
      {"subsystem": "neural_proc_all", "logs": [{"name": "boot", "level": "Warning", "transport": "QDSS"}]},
      {"subsystem": "system_proc", "logs": [{"name": "all", "level": "Debug"},
                                            {"name": "dma", "level": "Fatal"}]}]},)");
  serving(
      "start_board dev 256 3; serve --device dev; ctl -c config configure\n"
      "weft ctl -p $port logs >logs 2>following & await 'grep -qs following following'\n"
      "ctl start; for core in 0 1 2; do tell dev tour $core; done; ctl stop\n"
      "await '[ $(wc -l <logs) = 5 ]'");
  EXPECT_EQ(
      query("select t.name, group_concat(e.name, ' ') from (select ts, name, track_id from slice "
            "union select ts, name, track_id from instant) e join track t on t.id = track_id group "
            "by 1",
            "out/QID_0/*.bin"),
      "boss,outer inner on always\ndsp0,outer inner on off always\ndsp1,inner off always");
  EXPECT_EQ(query("select t.name, source, level from log join track t on t.id = track_id",
                  "out/QID_0/*.bin"),
            "dsp0,boot,warning\ndsp1,boot,warning");
  EXPECT_EQ(
      output_of("cut -d ' ' -f 2-7 logs"),
      "QID 0 boss info boot: plain\nQID 0 boss debug boot: hidden\nQID 0 boss warning boot: -5\n"
      "QID 0 dsp0 error dma: 100%\nQID 0 dsp1 error dma: 100%");
}

TEST_F(Session, TheServerHoldsADeviceOnlyWhileItNeedsIt) {
  write_config("config", kPcie);
  const std::string said = serving(R"sh(
    start_board dev 64 1; serve --device dev; ctl -c config configure >/dev/null
    weft ctl -p $port logs >logs 2>following & follower=$!; await 'grep -qs following following'
    tell dev tour; await 'grep -q dma logs'; kill $follower
    await 'weft record --device dev -- true'
    weft record --device dev -- bash -c "weft ctl -p $port start 2>&1 || true")sh");
  EXPECT_TRUE(contains(said, "dev is being traced by another weft record or weft serve"));
}

TEST_F(Session, TwoDevicesServeConcurrentClients) {
  write_config("pcie", kPcie);
  write_config("etr", R"("sink": "etr", "buffer_size": 8)");
  serving(R"sh(
    start_npu npu0; start_npu npu1 --cores 3; serve --device npu0 --device npu1
    ctl -c pcie -q 0 1 configure; ctl -q "0 1" start
    npu-app --frames 7 npu0; npu-app --frames 9 npu1; ctl -q 1 0 stop
    for qid in 0 1; do
      for round in 1 2 3; do
        ctl -q $qid -c etr configure; ctl -q $qid start; npu-app --frames 5 npu$qid
        ctl -q $qid stop; ctl -q $qid read
      done & clients+=($!)
      for round in $(seq 10); do ctl status; ctl list; done & clients+=($!)
    done
    for client in ${clients[@]}; do wait $client; done
    # Of rivals, exactly one wins.
    for rival in 1 2 3 4; do ctl -q 0 1 start >won$rival 2>lost$rival & rivals+=($!); done
    wait ${rivals[@]} || true; ctl -q 0 1 stop)sh");
  EXPECT_EQ(query("select device, count(*) from task_run group by 1", "out/QID_0/*.bin"),
            "npu0,22");
  EXPECT_EQ(query("select device, count(*) from task_run group by 1", "out/QID_1/*.bin"),
            "npu1,24");
  EXPECT_EQ(output_of("cat won*; cat lost* | uniq"),
            "QID 0: running\nQID 1: running\nweft: QID 0 is running; stop must come first");
}

TEST_F(Session, TwinsStayApartAndStatusShowsAHang) {
  write_config("config", kPcie);
  serving(R"sh(
    start_board a 64 1; start_board b 64 1; serve --device a --device b
    ctl -c config -q 0 1 configure; ctl -q 0 1 start; tell a count 0 2; tell b hang
    await 'ctl status | grep -q "core boss of board #2 has had no heartbeat"'; ctl -q 0 1 stop)sh");
  EXPECT_EQ(query("select device, count(*) from slice join track t on t.id = track_id group by 1",
                  "out/*/*.bin"),
            "board,2\nboard #2,1");
}

TEST_F(Session, ACommandOutOfOrderSaysWhichMustComeFirst) {
  write_config("config", R"("sink": "etb")");
  EXPECT_EQ(serving(R"sh(
    start_board a 64 1; start_board b 64 1; serve --device a --device b
    refusal start; ctl -c config configure; refusal stop; refusal read; refusal download
    refusal -q 0 1 start; ctl start
    refusal start; refusal -c config configure; refusal read; ctl stop; refusal download; refusal -q 2 stop)sh"),
            "1 weft: QID 0 is not configured; configure must come first\n"
            "QID 0: configured, with the sink etb of 64.0 KiB, circular\n"
            "1 weft: QID 0 is not running; start must come first\n"
            "1 weft: QID 0 has not run; start and stop must come first\n"
            "1 weft: QID 0 has no trace yet; start and stop must come first\n"
            "1 weft: QID 1 is not configured; configure must come first\n"
            "QID 0: running\n"
            "1 weft: QID 0 is running; stop must come first\n"
            "1 weft: QID 0 is running; stop must come first\n"
            "1 weft: QID 0 is running; stop must come first\n"
            "QID 0: stopped; read is needed to collect the trace\n"
            "1 weft: QID 0 still has its trace; read must come first\n"
            "1 weft: there is no device 2; the server has 0 to 1");
}

TEST_F(Session, NothingIsErasedByARestartAKillOrAForgottenRead) {
  write_config("config", R"("sink": "etr", "buffer_size": 1)");
  serving(R"sh(
    start_board dev 256 1; serve --device dev; ctl -c config configure
    ctl start; tell dev count 0 1; ctl stop; tell dev count 0 99
    ctl start; tell dev count 0 2; kill $server; wait $server
    serve --device dev; ctl -c config configure
    ctl start; tell dev count 0 3; ctl stop; kill -KILL $server; wait $server || true
    serve --device dev; ctl status -v >status)sh");
  EXPECT_EQ(
      output_of("for name in $(grep -oE 'trace_.*[.](bin|weft)' status); do "
                "weft query out/QID_0/$name --csv -e 'select count(*) from slice' | tail -1; done"),
      "1\n2\n3");
}

TEST_F(Session, StatusAndListDescribeTheDevices) {
  const std::string said = serving(
      "start_board dev 64 2; serve --device dev --device absent\n"
      "ctl status; ctl list -q 0; ctl list -q 0 --json >list.json");
  EXPECT_TRUE(contains(said, "QID 0: board at " + path("dev") + ": not configured"));
  EXPECT_TRUE(contains(said, "absent: No such file"));
  EXPECT_TRUE(contains(said, "core dsp0 (neural_proc_0)"));
  EXPECT_TRUE(contains(said, "events, off by default: io:off\n"));
  EXPECT_TRUE(
      contains(said, "events, always on: io:always, weft:core started\n    logs: boot, dma"));
  EXPECT_FALSE(contains(said, "never"));
  EXPECT_EQ(output_of("jq -r '.devices[0].cores[].subsystem' list.json"),
            "system_proc\nneural_proc_0");
}

TEST_F(Session, WhatTheDeviceLacksIsNamedWithItsPathAndTheNearest) {
  const auto events = [](const std::string& core, const std::string& name) {
    return R"({"component": "sw_event", "config": [{"subsystem": [")" + core +
           R"("], "events": ["default", ")" + name + R"("]}]},)";
  };
  write_config("event", kPcie, events("neural_proc_0", "outter"));
  write_config("core", kPcie, events("neural_proc_7", "all"));
  write_config(
      "log", kPcie,
      R"({"component": "ulog", "config": [{"subsystem": "proc_all", "logs": [{"name": "dmaa"}]}]},)");
  write_config("large", R"("sink": "etr", "buffer_size": 512, "colour": 1)");
  const std::string said = serving(
      "start_board dev 64 2; serve --device dev\n"
      "for c in event core log large; do refusal -c $c configure; done\n"
      "refusal -c event start");
  EXPECT_TRUE(contains(said,
                       "2 weft: event: [0].config[0].events[1] is \"outter\", and board has no "
                       "such event on those cores; did you mean outer? Use all, default,"));
  EXPECT_TRUE(
      contains(said,
               "2 weft: core: [0].config[0].subsystem[0] is \"neural_proc_7\", and board "
               "has no such core; use proc_all, neural_proc_all, neural_proc_0 or system_proc"));
  EXPECT_TRUE(contains(said, "did you mean dma? Use all, boot or dma"));
  EXPECT_TRUE(contains(said, "large: [0].colour is ignored"));
  EXPECT_TRUE(contains(said, "board has only"));
  EXPECT_TRUE(contains(said, "this config is not the one in force"));
}

TEST_F(Session, RecordTakesTheSameConfig) {
  write_config("config", R"("sink": "etb", "mode": "circular")");
  play(
      "start_board dev 1024 1; weft record -c config --device dev -- bash -c 'tell dev count 0 "
      "9000'");
  EXPECT_EQ(query("select min(int_value) > 6000, max(int_value) from args"), "1,8999");
  EXPECT_TRUE(contains(run("weft record -c config -- true").err, "name one with --device"));
}

}  // namespace
}  // namespace weft::test
