#include "onnx/onnx_test.h"

namespace weft::test {
namespace {

class Onnx : public OnnxRuntimesTest {
 protected:
  /// The first `runs` get operators, however slow the machine is.
  static std::string profiled(const std::string& command, const std::string& options = "",
                              int runs = 10'000) {
    return "WEFT_ONNX_RUNS=" + std::to_string(runs) + " " + recorded(program(command), options);
  }

  static std::string scenario(const std::string& name, int runs = 10'000) {
    return profiled("onnx_scenario " + name + " squeezenet.onnx", "", runs);
  }

  /// The program has ended in its fourth run, with a session's profile still open.
  void expect_three_runs_kept_or_lost() const {
    EXPECT_EQ(streams(), is_old() ? "witness,4,0" : "witness,4,3");
    EXPECT_EQ(query("select reason from loss"), is_old() ? "not_reported" : "");
    EXPECT_EQ(unaccounted_runs(), "0");
    EXPECT_EQ(output_of("ls -A tmp $WEFT_RUNTIME_DIR | sed -n /onnx/p"), "");
  }

  /// A run's own profile does not say when it began, so a few are misplaced when the thread is held
  /// up just then.
  void expect_witnessed(int runs) const {
    EXPECT_EQ(query_operators("select count(distinct frame_id) from op where op_type = 'Witness'"),
              std::to_string(runs));
    EXPECT_EQ(
        query_operators("select track_id, count(*) from op where op_type = 'Witness' group by 1"),
        query("select track_id, count(*) from slice where name = 'witness' group by 1"));
    EXPECT_GE(std::stoi(witnessed()), is_old() ? runs : runs / 2);
  }
};

WEFT_FOR_EACH_RUNTIME(Onnx);

TEST_P(Onnx, RecordsSqueezeNet) {
  const std::string command = "onnx_run squeezenet.onnx 5 2 | grep result";
  EXPECT_EQ(output_of(profiled(command)), output_of(program(command)));
  EXPECT_EQ(streams(), "squeezenet,5,5");
  EXPECT_EQ(query("select group_concat(number, ' '), min(status) from frame"), "0 1 2 3 4,ok");
  EXPECT_EQ(query_operators("select distinct provider from op"), "CPUExecutionProvider");
  EXPECT_EQ(
      query_operators("select count(*), count(distinct name) from op where op_type like '%Conv'"),
      "130,26");
  EXPECT_EQ(query_operators("select distinct run.name from op left join slice run "
                            "on run.id = op.parent_id where op_type like '%Conv'"),
            "Run");
  expect_operators_in_runs();
  EXPECT_EQ(query("select count(*) from log"), "0");
  EXPECT_EQ(output_of("ls -A tmp; ls -A | xargs"),
            "resnet50.onnx runtime.so squeezenet.onnx tmp trace.weft");
}

TEST_P(Onnx, RecordsResNet50) {
  output_of(profiled("onnx_run resnet50.onnx 3"));
  EXPECT_EQ(streams(), "resnet50,3,3");
  EXPECT_EQ(query_operators("select count(*) from op where op_type like '%Conv' group by frame_id"),
            "53\n53\n53");
  expect_operators_in_runs();
}

TEST_P(Onnx, GetsTheRecordersDeadline) {
  const std::string said =
      output_of(profiled("onnx_run squeezenet.onnx 3 2>&1", "--deadline 10us --trigger deadline"));
  EXPECT_TRUE(contains(said, "kept trace-001.weft: frame "));
  EXPECT_EQ(query("select distinct stream, deadline_ns, status from frame where dur not null",
                  "trace-001.weft"),
            "squeezenet,10000,missed");
}

TEST_P(Onnx, BelongsToTheFrameOfAPipeline) {
  WEFT_REQUIRE(run("which onnx_pipeline").status == 0, "needs libgstreamer1.0-dev");
  output_of(profiled("onnx_pipeline squeezenet.onnx"));
  EXPECT_EQ(streams(), "camera,4,4\nsqueezenet,4,0");
  EXPECT_EQ(query("select element.name, count(*) from slice run join slice element "
                  "on element.id = run.parent_id and element.frame_id = run.frame_id "
                  "where run.name = 'Run' group by 1"),
            "detect,4");
}

TEST_P(Onnx, TellsVersionsOfAModelApartByContent) {
  const auto describe = [&](const std::string& folder, const std::string& edit) {
    output_of("mkdir " + folder + "; LC_ALL=C sed '" + edit + "' squeezenet.onnx >" + folder +
              "/net.onnx; " + profiled("onnx_run " + folder + "/net.onnx 1"));
    return query("select value from metadata where name = 'onnx model net'");
  };
  const std::string original = describe("a", "");
  EXPECT_TRUE(contains(original, "graph squeezenet_old, 15618 bytes, hash "));
  EXPECT_EQ(describe("b", ""), original);
  EXPECT_NE(describe("c", "s/softmaxout_1/softmaxout_2/g"), original);
  output_of("ls $(ldd $(which " + program("onnx_run") + ") | grep -o '/.*libonnxruntime.so')." +
            query("select value from metadata where name = 'onnxruntime' and value like '%.%.%'"));
}

TEST_P(Onnx, PutsOperatorsWhereAndWhenTheyRan) {
  output_of(scenario("witness"));
  expect_witnessed(1000);
  EXPECT_EQ(query_operators("select distinct hex(name), op_type from op order by 2"),
            "6669727374,Relu\n6120226222205C,Witness");
  EXPECT_EQ(query("select error_ns >= 1500, error_ns <= 2000 from clock where name like 'onnx%'"),
            is_old() ? "1,1" : "1,0")
      << query("select * from clock");
}

TEST_P(Onnx, KeepsThreadsOfOneSessionApart) {
  output_of(scenario("threads"));
  expect_witnessed(1000);
  EXPECT_EQ(query_operators("select count(*) from op group by track_id"), "1000\n1000");
}

TEST_P(Onnx, FollowsTheParallelExecutorToItsThreads) {
  output_of(scenario("parallel"));
  EXPECT_EQ(query_operators(R"(
      select count(*), sum(op.track_id != run.track_id) > 0 from op join slice run using (frame_id)
      where run.name = 'Run' and op.ts between run.ts and run.ts + run.dur)"),
            "200,1");
  EXPECT_EQ(query_operators("select count(*) from op where op_type = 'Witness' group by track_id "
                            "order by track_id"),
            query("select count(*) from slice where name = 'witness' group by track_id "
                  "order by track_id"));
}

TEST_P(Onnx, GuessesNoFrameWhenTheParallelExecutorServesSeveralRuns) {
  output_of(scenario("parallel_overlapping"));
  EXPECT_EQ(query_operators("select count(*) from op"), "2000");
  EXPECT_EQ(query_operators("select count(*) from op where frame_id not null "
                            "group by frame_id, op_type having count(*) > 1"),
            "");
  if (!is_old()) {
    EXPECT_EQ(query_operators("select count(frame_id) from op"), "2000");
  }
  EXPECT_EQ(query_operators("select count(*) from op where frame_id is null"),
            query("select coalesce(max(cast(substr(message, instr(message, ':') + 1) as int)), 0) "
                  "from log where message like '%no frame%'"));
}

TEST_P(Onnx, RecordsRunWithBinding) {
  output_of(scenario("binding"));
  EXPECT_EQ(streams(), "squeezenet,3,3");
  expect_operators_in_runs();
}

TEST_P(Onnx, RecordsRunAsync) {
  output_of(scenario("async"));
  expect_witnessed(100);
  expect_operators_in_runs();
  EXPECT_EQ(query("select count(*) from slice call join slice run using (frame_id) where "
                  "call.name = 'RunAsync' and run.name = 'Run' and call.track_id != run.track_id"),
            "100");
}

TEST_P(Onnx, GivesAStreamToEachSessionHoweverItIsMade) {
  output_of(scenario("all_creations"));
  EXPECT_EQ(streams(),
            "squeezenet,2,2\nsqueezenet 2,1,1\nsqueezenet 3,1,1\n"
            "squeezenet_old,1,1\nsqueezenet_old 2,1,1\nsqueezenet_old 3,1,1\nunnamed,1,1");
  EXPECT_EQ(query("select number from frame where stream = 'squeezenet'"), "0\n1");
  expect_operators_in_runs();
}

TEST_P(Onnx, LeavesOperatorsInTheProgramsOwnFrame) {
  output_of(scenario("own_frames"));
  EXPECT_EQ(query_operators("select stream, number, count(*) from op left join frame "
                            "on frame.id = frame_id group by 1, 2"),
            "camera,41,6");
  EXPECT_EQ(query("select count(*) from frame where stream != 'camera'"), "3");
}

TEST_P(Onnx, LeavesTheProgramItsOwnProfile) {
  const std::string named = output_of(scenario("own_profile", 1));
  EXPECT_EQ(output_of("ls ended*"), named);
  EXPECT_EQ(output_of("jq 'map(select(.name == \"model_run\")) | length' *.json"), "2\n2");
  EXPECT_EQ(streams(), "squeezenet,2,2\nsqueezenet 2,2,2\nsqueezenet 3,2,1");
  EXPECT_EQ(unaccounted_runs(), "0");
}

TEST_P(Onnx, PassesErrorsOnAndDropsTheirFrames) {
  const std::string errors = output_of(program("onnx_scenario failures squeezenet.onnx"));
  EXPECT_TRUE(contains(errors, "absent.onnx"));
  EXPECT_EQ(output_of(scenario("failures") + "; ls -A tmp"), errors);
  EXPECT_EQ(query("select status from frame"), "dropped\ndropped\nok");
  EXPECT_EQ(streams(), "squeezenet,3,1");
  EXPECT_TRUE(contains(query("select message from log where level = 'error'"), "no such name"));
}

TEST_P(Onnx, ReadsTheProfileOfASessionThatIsNeverReleased) {
  output_of(scenario("never_released"));
  EXPECT_EQ(streams(), "squeezenet,3,3");
  EXPECT_EQ(run(scenario("exit")).status, 7);
  EXPECT_EQ(streams(), "squeezenet,3,3");
}

TEST_P(Onnx, ExitsFromWithinARun) {
  EXPECT_EQ(run(scenario("exit_in_run")).status, 7);
  expect_three_runs_kept_or_lost();
}

TEST_P(Onnx, ExitsWhileARunHangs) {
  EXPECT_EQ(run(scenario("exit_beside_run")).status, 7);
  expect_three_runs_kept_or_lost();
}

TEST_P(Onnx, KeepsFramesThroughSigkill) {
  EXPECT_EQ(run(scenario("killed")).status, 137);
  EXPECT_EQ(query("select status from frame"), "ok\nok\nok\nincomplete");
  EXPECT_EQ(query("select count(*), sum(incomplete) from slice where name = 'Run'"), "4,1");
  expect_three_runs_kept_or_lost();
  EXPECT_EQ(output_of("ls -A tmp"), "");

  EXPECT_EQ(run(scenario("killed", 2)).status, 137);
  EXPECT_EQ(query_operators("select count(*) from op"), "4");
  EXPECT_EQ(unaccounted_runs(), "0");
}

TEST_P(Onnx, GivesAForkedChildItsOwnOperators) {
  output_of(scenario("forks"));
  EXPECT_EQ(query_operators(R"(
      select count(*) from op join track on track.id = track_id where op_type = 'Softmax'
      group by upid order by 1)"),
            "3\n4");
  expect_operators_in_runs();
}

TEST_P(Onnx, WritesToNoFileOfTheProgram) {
  output_of(scenario("reused_descriptors"));
  EXPECT_EQ(read("own"), std::string(20, 'x'));
  EXPECT_EQ(streams(), "squeezenet,1,1");
}

TEST_P(Onnx, ProfilesAsManyRunsAsAskedAndCountsTheRest) {
  output_of(profiled("onnx_run squeezenet.onnx 5", "", 3));
  EXPECT_EQ(streams(), "squeezenet,5,3");
  EXPECT_EQ(query("select message from log"),
            "\"squeezenet: some runs have no operators, since they came after WEFT_ONNX_RUNS\"");
  expect_operators_in_runs(false);

  output_of(scenario("overlapping", 5));
  EXPECT_EQ(streams(), "squeezenet,20,5");
  expect_operators_in_runs(false);

  output_of(profiled("onnx_run squeezenet.onnx 2", "", 0));
  EXPECT_EQ(streams(), "squeezenet,2,0");
  EXPECT_EQ(query("select count(*) from loss"), "0");

  EXPECT_TRUE(
      contains(run("WEFT_ONNX_RUNS=-1 " + recorded(program("onnx_run squeezenet.onnx 2"))).err,
               "WEFT_ONNX_RUNS is no whole number"));
  EXPECT_EQ(streams(), "squeezenet,2,2");
}

TEST_P(Onnx, LeavesSharedRunOptionsTheirEffect) {
  const std::string outcomes = output_of(program("onnx_scenario shared_options"));
  EXPECT_TRUE(contains(outcomes,
                       "ok\nExiting due to terminate flag being set to true.\n"
                       "Exiting due to terminate flag being set to true.\nok\n"));
  EXPECT_TRUE(contains(outcomes, "no such device"));
  for (const int runs : {1, 10}) EXPECT_EQ(output_of(scenario("shared_options", runs)), outcomes);
  EXPECT_EQ(query_operators("select count(*) from op join frame on frame.id = frame_id "
                            "where status = 'ok' group by frame_id"),
            "3\n3\n3");
}

TEST_P(Onnx, KeepsThreadsWithTheSameRunOptionsApart) {
  output_of(scenario("threads_share_options"));
  expect_witnessed(1000);
  expect_operators_in_runs();
}

TEST_F(OnnxTest, LeavesTheProgramItsProfileOfARun) {
  output_of(recorded("onnx_scenario own_run_profile"));
  EXPECT_EQ(output_of("grep -c _kernel_time own_*.json"), "2");
  EXPECT_EQ(streams(), "witness,3,2");
  expect_operators_in_runs(false);
}

TEST_P(Onnx, SurvivesASandbox) {
  output_of(program("onnx_scenario sandboxed"));
  output_of(scenario("sandboxed"));
  EXPECT_EQ(streams(), is_old() ? "witness,5,0" : "witness,5,2");
  EXPECT_EQ(unaccounted_runs(), "0");
}

TEST_P(Onnx, SurvivesALimitOnTheSizeOfFiles) {
  // Only for the program, and large enough for its buffer.
  output_of(recorded("prlimit --fsize=1000000000 " + program("onnx_run squeezenet.onnx 2")));
  EXPECT_EQ(streams(), "squeezenet,2,0");
  EXPECT_EQ(unaccounted_runs(), "0");
}

TEST_P(Onnx, SaysWhenTimesAreOnlyThoseOfLaunches) {
  const std::string facts = "select name from metadata where value like '%only launch times'";
  output_of(scenario("on_gpu"));
  EXPECT_EQ(query(facts), "onnx provider CUDAExecutionProvider");
  EXPECT_EQ(query("select count(*) from log where message like 'gpu: CUDA% is asynchronous%'"),
            "1");
  output_of(scenario("binding"));
  EXPECT_EQ(query(facts), "");
}

TEST_P(Onnx, FollowsTheCaptureOptions) {
  output_of(profiled("onnx_run squeezenet.onnx 5", "--start-on frame:3"));
  EXPECT_EQ(streams(), "squeezenet,2,2");
  expect_operators_in_runs();

  output_of(profiled("onnx_run squeezenet.onnx 2", "--disable onnx"));
  EXPECT_EQ(query("select count(*), (select count(*) from slice) from frame"), "2,0");
  EXPECT_EQ(query("select count(*) from loss"), "0");
}

}  // namespace
}  // namespace weft::test
