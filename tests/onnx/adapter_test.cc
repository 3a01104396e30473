#include "onnx/onnx_test.h"

namespace weft::test {
namespace {

class Onnx : public OnnxTest {
 protected:
  static std::string scenario(const std::string& name) {
    return recorded("onnx_scenario " + name + " squeezenet.onnx");
  }
};

TEST_F(Onnx, RecordsSqueezeNet) {
  const std::string command = "onnx_run squeezenet.onnx 5 2 | grep result";
  EXPECT_EQ(output_of(recorded(command)), output_of(command));
  EXPECT_EQ(streams(), "squeezenet,5,5");
  EXPECT_EQ(query("select group_concat(number, ' '), min(status) from frame"), "0 1 2 3 4,ok");
  EXPECT_EQ(query_operators("select distinct provider from op"), "CPUExecutionProvider");
  EXPECT_EQ(
      query_operators("select count(*), count(distinct name) from op where op_type like '%Conv'"),
      "130,26");
  expect_operators_in_runs();
  EXPECT_EQ(query("select count(*) from log"), "0");
  EXPECT_EQ(output_of("ls -A tmp; ls -A | xargs"),
            "resnet50.onnx runtime.so squeezenet.onnx tmp trace.weft");
}

TEST_F(Onnx, RecordsResNet50) {
  output_of(recorded("onnx_run resnet50.onnx 3"));
  EXPECT_EQ(streams(), "resnet50,3,3");
  EXPECT_EQ(query_operators("select count(*) from op where op_type like '%Conv' group by frame_id"),
            "53\n53\n53");
  expect_operators_in_runs();
}

TEST_F(Onnx, TellsVersionsOfAModelApartByContent) {
  const auto describe = [&](const std::string& folder, const std::string& edit) {
    output_of("mkdir " + folder + "; LC_ALL=C sed '" + edit + "' squeezenet.onnx >" + folder +
              "/net.onnx; " + recorded("onnx_run " + folder + "/net.onnx 1"));
    return query("select value from metadata where name = 'onnx model net'");
  };
  const std::string original = describe("a", "");
  EXPECT_TRUE(contains(original, "graph squeezenet_old, 15618 bytes, hash "));
  EXPECT_EQ(describe("b", ""), original);
  EXPECT_NE(describe("c", "s/softmaxout_1/softmaxout_2/g"), original);
  output_of("ls $(realpath runtime.so)." +
            query("select value from metadata where name = 'onnxruntime' and value like '%.%.%'"));
}

TEST_F(Onnx, PutsOperatorsWhereAndWhenTheyRan) {
  output_of(scenario("witness"));
  EXPECT_EQ(witnessed(), "1000");
  EXPECT_EQ(query_operators("select distinct hex(name), op_type from op order by 2"),
            "6669727374,Relu\n6120226222205C,Witness");
  EXPECT_EQ(query("select error_ns between 1500 and 2000 from clock where name like 'onnx%'"), "1")
      << query("select * from clock");
}

TEST_F(Onnx, KeepsThreadsOfOneSessionApart) {
  output_of(scenario("threads"));
  EXPECT_EQ(witnessed(), "1000");
  EXPECT_EQ(query_operators("select count(*) from op group by track_id"), "1000\n1000");
}

TEST_F(Onnx, FollowsTheParallelExecutorToItsThreads) {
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

TEST_F(Onnx, GuessesNoFrameWhenTheParallelExecutorServesSeveralRuns) {
  output_of(scenario("parallel_overlapping"));
  EXPECT_EQ(query_operators("select count(*) from op"), "2000");
  EXPECT_EQ(query_operators("select count(*) from op where frame_id not null "
                            "group by frame_id, op_type having count(*) > 1"),
            "");
  EXPECT_EQ(query_operators("select count(*) from op where frame_id is null"),
            query("select coalesce(max(cast(substr(message, instr(message, ':') + 1) as int)), 0) "
                  "from log where message like '%no frame%'"));
}

TEST_F(Onnx, RecordsRunWithBinding) {
  output_of(scenario("binding"));
  EXPECT_EQ(streams(), "squeezenet,3,3");
  expect_operators_in_runs();
}

TEST_F(Onnx, RecordsRunAsync) {
  output_of(scenario("async"));
  EXPECT_EQ(witnessed(), "100");
  expect_operators_in_runs();
  EXPECT_EQ(query("select count(*) from slice call join slice run using (frame_id) where "
                  "call.name = 'RunAsync' and run.name = 'Run' and call.track_id != run.track_id"),
            "100");
}

TEST_F(Onnx, GivesAStreamToEachSessionHoweverItIsMade) {
  output_of(scenario("all_creations"));
  EXPECT_EQ(streams(),
            "squeezenet,2,2\nsqueezenet 2,1,1\nsqueezenet 3,1,1\n"
            "squeezenet_old,1,1\nsqueezenet_old 2,1,1\nsqueezenet_old 3,1,1\nunnamed,1,1");
  EXPECT_EQ(query("select number from frame where stream = 'squeezenet'"), "0\n1");
  expect_operators_in_runs();
}

TEST_F(Onnx, LeavesOperatorsInTheProgramsOwnFrame) {
  output_of(scenario("own_frames"));
  EXPECT_EQ(query_operators("select stream, number, count(*) from op left join frame "
                            "on frame.id = frame_id group by 1, 2"),
            "camera,41,6");
  EXPECT_EQ(query("select count(*) from frame where stream != 'camera'"), "3");
}

TEST_F(Onnx, LeavesTheProgramItsOwnProfile) {
  const std::string named = output_of("WEFT_ONNX_RUNS=1 " + scenario("own_profile"));
  EXPECT_EQ(output_of("ls ended*"), named);
  EXPECT_EQ(output_of("jq 'map(select(.name == \"model_run\")) | length' *.json"), "2\n2");
  EXPECT_EQ(streams(), "squeezenet,2,2\nsqueezenet 2,2,2\nsqueezenet 3,2,1");
}

TEST_F(Onnx, PassesErrorsOnAndDropsTheirFrames) {
  const std::string errors = output_of("onnx_scenario failures squeezenet.onnx");
  EXPECT_TRUE(contains(errors, "absent.onnx"));
  EXPECT_EQ(output_of(scenario("failures") + "; ls -A tmp"), errors);
  EXPECT_EQ(query("select status from frame"), "dropped\ndropped\nok");
  EXPECT_EQ(streams(), "squeezenet,3,1");
  EXPECT_TRUE(contains(query("select message from log where level = 'error'"), "no such name"));
}

TEST_F(Onnx, ReadsTheProfileOfASessionThatIsNeverReleased) {
  output_of(scenario("never_released"));
  EXPECT_EQ(streams(), "squeezenet,3,3");
  EXPECT_EQ(run(scenario("exit")).status, 7);
  EXPECT_EQ(streams(), "squeezenet,3,3");
}

TEST_F(Onnx, ExitsFromWithinARun) {
  EXPECT_EQ(run(scenario("exit_in_run")).status, 7);
  EXPECT_TRUE(contains(query("select message from log"), "exits within a run"));
}

TEST_F(Onnx, ExitsWhileARunHangs) {
  EXPECT_EQ(run(scenario("exit_beside_run")).status, 7);
  EXPECT_TRUE(contains(query("select message from log"), "a run did not finish"));
}

TEST_F(Onnx, KeepsFramesThroughSigkill) {
  EXPECT_EQ(run(scenario("killed")).status, 137);
  EXPECT_EQ(query("select status from frame"), "ok\nok\nok\nincomplete");
  EXPECT_EQ(query("select count(*), sum(incomplete) from slice where name = 'Run'"), "4,1");
  EXPECT_EQ(query_operators("select count(*) from op"), "0");
  EXPECT_EQ(output_of("ls -A tmp"), "");

  EXPECT_EQ(run("WEFT_ONNX_RUNS=2 " + scenario("killed")).status, 137);
  EXPECT_EQ(witnessed(), "2");
}

TEST_F(Onnx, GivesAForkedChildItsOwnOperators) {
  output_of(scenario("forks"));
  EXPECT_EQ(query_operators(R"(
      select count(*) from op join track on track.id = track_id where op_type = 'Softmax'
      group by upid order by 1)"),
            "3\n4");
  expect_operators_in_runs();
}

TEST_F(Onnx, WritesToNoFileOfTheProgram) {
  output_of(scenario("reused_descriptors"));
  EXPECT_EQ(read("own"), std::string(20, 'x'));
  EXPECT_EQ(streams(), "squeezenet,1,1");
}

TEST_F(Onnx, EndsTheProfileAtItsLimitAndSaysSo) {
  output_of("WEFT_ONNX_RUNS=3 " + recorded("onnx_run squeezenet.onnx 5"));
  EXPECT_EQ(streams(), "squeezenet,5,3");
  EXPECT_EQ(query("select message from log"),
            "squeezenet: no operators after 3 runs; see WEFT_ONNX_RUNS");

  output_of("WEFT_ONNX_RUNS=5 " + scenario("overlapping"));
  EXPECT_EQ(streams(), "squeezenet,20,5");
  expect_operators_in_runs();

  output_of("WEFT_ONNX_RUNS=0 " + recorded("onnx_run squeezenet.onnx 2"));
  EXPECT_EQ(streams(), "squeezenet,2,0");

  EXPECT_TRUE(contains(run("WEFT_ONNX_RUNS=-1 " + recorded("onnx_run squeezenet.onnx 2")).err,
                       "WEFT_ONNX_RUNS is no whole number"));
  EXPECT_EQ(streams(), "squeezenet,2,2");
}

TEST_F(Onnx, FollowsTheCaptureOptions) {
  output_of(recorded("onnx_run squeezenet.onnx 5", "--start-on frame:3"));
  EXPECT_EQ(streams(), "squeezenet,2,2");
  expect_operators_in_runs();

  output_of(recorded("onnx_run squeezenet.onnx 2", "--disable onnx"));
  EXPECT_EQ(query("select count(*), (select count(*) from slice) from frame"), "2,0");
}

}  // namespace
}  // namespace weft::test
