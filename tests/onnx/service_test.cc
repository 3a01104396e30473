// A program that runs a model for ever, recorded with default settings.
#include <fmt/core.h>

#include "onnx/onnx_test.h"

namespace weft::test {
namespace {

class OnnxService : public OnnxRuntimesTest {
 protected:
  /// It has 100 operators, and makes the file `warm` after 200 runs.
  static std::string endless() { return program("onnx_service 100 1000000000 1000"); }

  /// Has whole runs of operators, and every other run is a loss.
  void expect_operators_or_losses(const std::string& trace = "trace.weft") const {
    EXPECT_EQ(query_operators("select distinct count(*) from op join frame on frame.id = frame_id "
                              "where status = 'ok' group by frame_id",
                              trace),
              "100");
    EXPECT_EQ(unaccounted_runs(trace), "0");
  }

  void expect_no_profile(const std::string& reason) const {
    EXPECT_EQ(query("select count(*) from slice where category = 'onnx' and name not in ('Run', "
                    "'CreateSession')"),
              "0");
    EXPECT_EQ(unaccounted_runs(), "0");
    EXPECT_TRUE(contains(query("select message from log"), reason));
  }

  long figure(const std::string& file, const std::string& name) const {
    return std::stol(output_of(fmt::format("sed -n 's/^{} //p' {}", name, file)));
  }
};

WEFT_FOR_EACH_RUNTIME(OnnxService);

TEST_P(OnnxService, AddsLittleMemoryAndChangesNoResult) {
  const std::string command = program("onnx_service 100 5000");
  output_of(command + " >plain; " + recorded(command, "--buffer 4M") + " >recorded");
  EXPECT_EQ(output_of("grep result recorded"), output_of("grep result plain"));
  // A sanitizer holds on to what is freed.
  if (std::string_view(WEFT_SANITIZER).empty()) {
    EXPECT_LT(figure("recorded", "peak_kb") - figure("plain", "peak_kb"), 16'000);
  }
  expect_operators_or_losses();
  EXPECT_EQ(query_operators("select count(distinct frame_id) < 2500 from op"), "1");
}

TEST_P(OnnxService, KeepsOperatorsThroughCtrlC) {
  // As a terminal does, to the job's whole group.
  const Outcome outcome =
      run("set -m; " + recorded(endless()) + " & await '[ -e warm ]'; kill -INT -- -$!; wait $!");
  EXPECT_EQ(outcome.status, 130);
  expect_operators_or_losses();
  EXPECT_EQ(output_of("ls -A tmp $WEFT_RUNTIME_DIR | sed -n /onnx/p"), "");
}

TEST_P(OnnxService, KeepsOperatorsWhenTheRecordingEndsFirst) {
  output_of(recorded(program("onnx_service 100 600 1000"), "--stop-on frame:200"));
  expect_operators_or_losses();
}

TEST_P(OnnxService, PutsItsOwnTimeInTheFrameAndUnderItsName) {
  output_of(recorded(program("onnx_service 100 3000")));
  EXPECT_EQ(query(R"(
      select count(*) > 0, min(coalesce(s.ts >= f.ts and s.ts + s.dur <= f.ts + f.dur, 0))
      from slice s left join frame f on f.id = s.frame_id where s.name = 'weft profiling')"),
            "1,1");
  write("frames", query("select distinct number from frame join slice on frame_id = frame.id "
                        "where name = 'weft profiling'"));
  // A frame may also have been preempted, and then has a greater cause.
  EXPECT_EQ(output_of(R"(weft explain --json trace.weft | jq --slurpfile ours frames '
      [.streams[0].slow[] | select(.frame | IN($ours[])) | .causes
       | any(.kind == "tracer" and .excess_ns > 0)] | any')"),
            "true");
  EXPECT_EQ(query(R"(
      select max(own) > 10 from (select count(*) own from slice where name = 'weft profiling'
                                 group by frame_id))"),
            "1")
      << "the time between small operators is ours too";
}

TEST_F(OnnxTest, SizesTheProfileOfAnOldRuntimeByTheModel) {
  for (const auto& [operators, runs] : {std::pair{100, 10}, {20, 50}}) {
    output_of(recorded(fmt::format("old_onnx_service {} 100", operators)));
    EXPECT_EQ(streams(), fmt::format("chain,100,{}", runs));
    expect_operators_in_runs(false);
  }
}

TEST_P(OnnxService, AccountsForRunsThatOverlap) {
  for (const char* name : {"threads_share_options", "async", "forks"}) {
    SCOPED_TRACE(name);
    output_of(recorded(program(fmt::format("onnx_scenario {} squeezenet.onnx", name))));
    EXPECT_EQ(query_operators("select count(*) > 0 from op"), "1");
    EXPECT_EQ(unaccounted_runs(), "0");
  }
}

TEST_P(OnnxService, BoundsAProfileUnderRunsThatNeverRest) {
  output_of(recorded(program("onnx_scenario async_chains")));
  EXPECT_EQ(query("select count(*) from frame where status = 'ok'"), "400");
  expect_operators_or_losses();
  if (!is_old()) return;
  EXPECT_EQ(query_operators("select count(*) <= 1200 from op"), "1");
}

TEST_F(OnnxTest, HasOperatorsInALateSnapshot) {
  output_of(recorded("onnx_scenario snapshot_late", "--mode ring"));
  EXPECT_EQ(query_operators("select count(*) from op join frame on frame.id = frame_id "
                            "where number = 3000",
                            "trace-001.weft"),
            "100");
  EXPECT_EQ(unaccounted_runs("trace-001.weft"), "0");
}

TEST_P(OnnxService, MarksWhatASnapshotLacks) {
  output_of(recorded(program("onnx_scenario snapshot_early"), "--mode ring"));
  EXPECT_EQ(query_operators("select count(*) from op", "trace-001.weft"), is_old() ? "0" : "200");
  EXPECT_EQ(query("select reason from loss", "trace-001.weft"), is_old() ? "not_reported" : "");
  EXPECT_EQ(unaccounted_runs("trace-001.weft"), "0");
}

TEST_P(OnnxService, LeavesAModelOfManyOperatorsAloneUnlessAsked) {
  output_of(recorded(program("onnx_service 1500 4")));
  EXPECT_EQ(streams(), "chain,4,0");
  expect_no_profile("a profile of so many would hold up the run; see WEFT_ONNX_RUNS");
  output_of("WEFT_ONNX_RUNS=1 " + recorded(program("onnx_service 1500 4")));
  EXPECT_EQ(streams(), "chain,4,1");
}

TEST_P(OnnxService, CountsOperatorsAsCostlierInALargePool) {
  output_of(recorded(program("onnx_service 400 1 0 2")));
  EXPECT_EQ(streams(), "products,1,1");
  output_of(recorded(program("onnx_service 400 1 0 20")));
  expect_no_profile("would hold up the run");
}

TEST_P(OnnxService, LooksIntoLoopsBranchesAndFunctions) {
  output_of(recorded(program("onnx_scenario shapes")));
  EXPECT_EQ(streams(), "branch,1,1\nbranch 2,1,0\nfunction,1,1\nfunction 2,1,0\nloop,1,0");
  EXPECT_EQ(unaccounted_runs(), "0");
  EXPECT_TRUE(contains(query("select message from log where message like 'loop:%'"), "has a loop"));
}

TEST_P(OnnxService, KeepsOperatorsWithLineBreaksInTheirNames) {
  output_of(recorded(program("onnx_scenario odd_names")));
  EXPECT_EQ(
      query_operators("select replace(replace(name, char(10), '/'), ',', ';') from op order by ts"),
      "two/lines\n}};/]/{");
  expect_operators_in_runs();
}

TEST_P(OnnxService, StartsToRecordWhileARunUsesThePool) {
  const auto profiled_runs = [&](const std::string& scenario) {
    EXPECT_EQ(output_of(recorded(program("onnx_scenario " + scenario), "--start-on frame:2")),
              "ok");
    EXPECT_EQ(unaccounted_runs(), "0");
    return query_operators(
        "select distinct number from op join frame on frame.id = frame_id "
        "where number >= 2 order by 1");
  };
  // A session's profile ends as soon as runs have overlapped.
  EXPECT_EQ(profiled_runs("beside_a_parallel_loop"), is_old() ? "2" : "2\n3");
  EXPECT_EQ(profiled_runs("beside_a_parallel_loop_after_failure"), is_old() ? "2" : "3");
}

TEST_P(OnnxService, ProfilesOneSessionWhileAnotherUsesTheirPool) {
  EXPECT_EQ(output_of(recorded(program("onnx_scenario shared_pool"))), "ok");
  EXPECT_EQ(streams(), "chain,1,1\nwitness,1,0");
  EXPECT_EQ(unaccounted_runs(), "0");
}

TEST_P(OnnxService, LeaksNothingInAThreadPoolOnceProfilesHaveStopped) {
  // Unswept, the pool's notes of these runs take 12 MB.
  output_of(program("onnx_service 100 10 0 2 >plain; ") +
            recorded(program("onnx_service 100 15000 0 2"), "--stop-on frame:10") + " >recorded");
  EXPECT_EQ(output_of("grep result recorded"), output_of("grep result plain"));
  EXPECT_EQ(query_operators("select count(*) >= 100 from op"), "1");
  if (std::string_view(WEFT_SANITIZER).empty()) {
    EXPECT_LT(figure("recorded", "peak_kb") - figure("plain", "peak_kb"), 10'000);
  }
}

TEST_P(OnnxService, LeavesAPoolAloneThatItCouldNotSweep) {
  output_of(recorded(program("onnx_scenario parallel_with_pool")));
  expect_no_profile("parallel executor");
}

TEST_F(OnnxTest, EndsAnOldProfileWithoutWaitingForASlowRun) {
  EXPECT_EQ(output_of(recorded("old_onnx_scenario beside_a_slow_run")), "ok");
  EXPECT_EQ(streams(), "witness,2001,275");
  EXPECT_EQ(query_operators("select distinct count(*) from op group by frame_id"), "2");
  expect_operators_in_runs(false);
}

TEST_F(OnnxTest, FailsNoRunThatAnOldProfileEndsUnder) {
  for (const char* name : {"stalls", "stalls_async"}) {
    output_of(recorded(fmt::format("old_onnx_scenario {}", name)));
    EXPECT_EQ(query("select status, count(*) from frame group by 1"), "ok,3") << name;
    EXPECT_EQ(unaccounted_runs(), "0");
  }
}

}  // namespace
}  // namespace weft::test
