// --engine tracebox, with Perfetto's real daemons and a stand-in for the BPU's files.
#include "remote/remote_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class Tracebox : public RemoteTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE_BOARD();
    const Outcome fetched = run("perfetto-record");
    WEFT_REQUIRE(fetched.status == 0, "cannot get Perfetto's daemons: " + fetched.err);
  }

  /// `bpu` prints each core's power and trace.
  std::string on_board(const std::string& script) const {
    return networked(R"sh(
      WITH_FTRACE=1 start_board openssh
      ln -s ${XDG_CACHE_HOME:-$HOME/.cache}/weft-tools/perfetto-daemons/root home/perfetto
      cp )sh" WEFT_SOURCE_DIR R"sh(/tests/remote/tracebox home
      remote+=(--engine tracebox --tracebox $PWD/home/tracebox)
      echo 2 >bpu/core_num
      for core in 0 1; do mkdir bpu/bpu$core; echo 1 >bpu/bpu$core/power_enable; echo 0 >bpu/bpu$core/trace; done
      bpu() { cat bpu/bpu*/{power_enable,trace} | xargs; }
      await_no_processes() { await '[[ -z $(board_processes) ]]'; }
    )sh" + script);
  }

  /// The scheduler's data has the whole life of the thread `steps`.
  void expect_whole_program(const std::string& trace) const {
    EXPECT_EQ(query("select max(start_ts is not null and end_ts is not null) from thread where "
                    "name = 'steps'",
                    trace),
              "1");
  }
};

TEST_F(Tracebox, RunsTheVendorsProcedureWithTheVendorsConfig) {
  WEFT_REQUIRE_SHARED_DATA();
  EXPECT_EQ(on_board("sed 's/^duration_ms.*/duration_ms: 100/' " +
                     shared_data("ucp/ucp_system.cfg") + R"sh( >short.cfg
    inotifywait -m -r -e modify --format %w%f bpu >writes 2>watching & await 'grep -qs established watching'
    echo old >ucp.pftrace
    remote -c short.cfg --bpu -- sh -c "cat bpu/bpu*/trace \$HB_UCP_PERFETTO_CONFIG_PATH; echo \$HB_UCP_ENABLE_PERFETTO; $steps sleep:1500" 2>err
    await_no_processes; bpu; uniq writes | cut -c 5- | xargs; grep -v -e --query -e --help home/calls | cut -d ' ' -f 1-3)sh"),
            "1\n1\n{\"backend\": \"system\"}true\n1 1 0 0\n"
            "bpu0/power_enable bpu0/trace bpu1/power_enable bpu1/trace bpu1/power_enable "
            "bpu0/trace bpu0/power_enable\n"
            "traced --background\ntraced_probes --background --reset-ftrace\nperfetto "
            "--background-wait --txt");
  expect_whole_program("ucp.pftrace");
  EXPECT_EQ(query("select max(ts) - min(ts) < 9e9 from sched", "ucp.pftrace"), "1");
  EXPECT_EQ(output_of("grep -c bputrace_period_ms home/config"), "1");
  EXPECT_TRUE(contains(read("err"), "left no UCP records"));
  EXPECT_TRUE(contains(read("err"), "hbperfetto"));
}

TEST_F(Tracebox, UsesDaemonsThatRunAndLeavesThem) {
  EXPECT_EQ(on_board(R"sh(
    echo 'buffers { size_kb: 64 } data_sources { config { name: "track_event" } }' >idle.cfg
    theirs=$(on_board "./tracebox traced --background; sleep 1; ./tracebox traced_probes --background; sleep 1
                       ./tracebox perfetto --background-wait --txt -c $PWD/idle.cfg -o /run/theirs" 2>/dev/null)
    before=$(board_processes); rm home/calls
    remote -o made.pftrace -- $steps sleep:100 2>err
    await '[[ $(board_processes) = "$before" ]]'; kill $theirs; await_no_processes; grep -c ^traced home/calls || true)sh"),
            "0");
  expect_whole_program("made.pftrace");
  EXPECT_TRUE(contains(read("err"), "another Perfetto capture is running on the board"));
}

TEST_F(Tracebox, ALostLinkLeavesNoDaemonOrSwitch) {
  EXPECT_EQ(on_board(R"sh(
    "${remote[@]}" --bpu --link-timeout 2s -- $steps touch:going idle:never 2>err & await '[[ -e going && -s ucp.pftrace.partial ]]'
    bpu; sleep 1.5; ip link set lo down; wait $! || echo $?; await_no_processes; bpu)sh"),
            "0 0 1 1\n125\n1 1 0 0");
  EXPECT_EQ(query("select count(*) > 0 from sched", "ucp.pftrace"), "1");
}

TEST_F(Tracebox, AKilledRecorderLeavesNoDaemonOrSwitch) {
  EXPECT_EQ(on_board(R"sh(
    "${remote[@]}" --bpu -- $steps touch:going idle:never 2>err & await '[[ -e going ]]'
    kill -KILL $(board_recorder)
    wait $! || echo $?; await_no_processes; bpu; cat /proc/$board/root/sys/kernel/tracing/events/sched/enable)sh"),
            "125\n1 1 0 0\n0");
}

TEST_F(Tracebox, EachFailureIsNamedAndReplacesNothing) {
  write("ucp.pftrace", "precious");
  write("bad.cfg",
        "buffers { size_kb: 64 }\ndata_sources { config { name: \"linux.ftrace\" colour: 1 } }");
  const std::string said = on_board(R"sh(
    refusal remote -c bad.cfg --bpu -- true; bpu
    refusal remote -- sh -c 'kill -KILL $(grep -la "background-wai[t]" /proc/$PPID/root/proc/[0-9]*/cmdline |
      while read -r file; do [ ${file%cmdline}ns/mnt -ef /proc/self/ns/mnt ] && basename $(dirname $file); done); sleep 0.5'
    refusal remote -- sh -c 'exit 3'
    rm bpu/bpu1/trace; mkdir bpu/bpu1/trace; refusal remote --bpu -- true; cat bpu/bpu0/* | xargs
    echo 'bpu not inited!' >bpu/core_num; refusal remote --bpu -- true; await_no_processes)sh");
  EXPECT_TRUE(contains(said, "125 weft: tracebox perfetto failed with status 1: "));
  EXPECT_TRUE(contains(said, "\"colour\""));
  EXPECT_TRUE(contains(said, "\n1 1 0 0\n125 weft: tracebox perfetto "));
  EXPECT_TRUE(contains(said, "it has crashed, or the config has a limit"));
  EXPECT_TRUE(contains(
      said, "\n3 weft: sh failed before it left any UCP record, so ucp.pftrace stays as it was"));
  EXPECT_TRUE(contains(
      said,
      "bpu1/trace: Is a directory; it needs root, and that no program is using the BPU\n1 0\n"));
  EXPECT_TRUE(contains(said, "core_num says \"bpu not inited!\"; load the BPU driver"));
  EXPECT_EQ(read("ucp.pftrace"), "precious");
}

}  // namespace
}  // namespace weft::test
