// A service that restarts keeps its last part, and the summary tells of parts that are not there.
#include <fmt/core.h>

#include "capture/capture_test.h"

namespace weft::test {
namespace {

class Restart : public CaptureTest {
 protected:
  /// "FRAMES,CRASH MARKS,LOSSES"
  std::string contents(const std::string& traces = "t*.weft") const {
    return query(
        "select count(*), (select count(*) from instant where name = 'crash'), (select count(*) "
        "from loss) from frame",
        traces);
  }

  std::string summary_of_losses(const std::string& traces) const {
    return output_of(fmt::format("weft summary {} | grep -E '^(Lost|Not among)'", traces));
  }
};

TEST_F(Restart, KeepsThePartWithTheCrash) {
  for (const char* recorded : {"weft record -o t.weft --max-size 64K --",
                               "WEFT_OUTPUT=t.weft WEFT_OPTIONS+=' --max-size 64K'",
                               "weft record -o t.pftrace --max-size 64K --",
                               "WEFT_OUTPUT=t.json WEFT_OPTIONS+=' --max-size 64K'"}) {
    // The second run is too short to rotate. An agent ends just after a program that crashed.
    output_of(
        fmt::format("rm -f t*; for frames in 20000 5 20000; do\n"
                    "  {} steps frames:$frames mark:crash signal:9 || true\n"
                    "  await '! ls $WEFT_RUNTIME_DIR/*.ledger'\n"
                    "done",
                    recorded));
    EXPECT_EQ(contents(), "40005,3,0") << recorded;
    EXPECT_EQ(flaws("t*.weft"), "") << recorded;
    EXPECT_EQ(summary_of_losses("t*.weft"), "Lost: none") << recorded;
  }
}

TEST_F(Restart, NumbersTheLastPartBeforeTheNewRunsFiles) {
  output_of("weft record -o t.weft -- steps frames:1 rotate frames:2");
  EXPECT_EQ(output_of("weft record -o t.weft -- steps frames:3 rotate frames:4"), "3");
  EXPECT_EQ(frames("t-002.weft"), "1,2,2");
  EXPECT_EQ(frames("t.weft"), "3,6,4");
}

TEST_F(Restart, ARecordingWithoutPartsIsReplaced) {
  output_of("weft record -o t.weft -- steps frames:1; weft record -o t.weft -- steps frames:2");
  EXPECT_EQ(contents(), "2,0,0");
}

TEST_F(Restart, InAFolderThatHasMovedOrAfterAnEarlierRelease) {
  output_of(
      "mkdir a; weft record -o a/t.weft -- steps frames:1 rotate mark:crash; mv a b\n"
      "weft record -o b/t.weft -- steps frames:2\n"
      "install -m 644 " WEFT_SOURCE_DIR
      "/tests/data/v1.weft t.weft\n"
      "weft record -o t.weft --max-size 1M -- steps frames:1");
  EXPECT_EQ(contents("b/t*.weft"), "3,1,0");
  EXPECT_EQ(output_of("weft summary t-001.weft 2>&1"),
            output_of("weft summary " WEFT_SOURCE_DIR "/tests/data/v1.weft 2>&1"));
}

TEST_F(Restart, AnOutputThatIsALinkStaysOne) {
  output_of(
      "mkdir data; touch data/t.weft; ln -s data/t.weft t.weft\n"
      "for run in 1 2; do weft record -o t.weft --max-size 64K -- steps frames:20000 mark:crash; "
      "done");
  EXPECT_EQ(output_of("readlink t.weft; ls data"), "data/t.weft\nt.weft");
  EXPECT_EQ(contents(), "40000,2,0");
  output_of(
      "touch $WEFT_RUNTIME_DIR/u.weft; ln -s $WEFT_RUNTIME_DIR/u.weft u.weft\n"
      "for run in 1 2; do weft record -o u.weft --max-size 10M -- steps frames:3; done");
  EXPECT_EQ(contents("u*.weft"), "6,0,0");
}

TEST_F(Restart, AConvertedOutputLeavesARecordingOfItsScratchNameAlone) {
  output_of(
      "weft record -o t.json.weft --keep 2 --max-size 1M -- steps mark:crash\n"
      "weft record -o t.json --max-size 64K --keep 2 -- steps frames:20000");
  EXPECT_EQ(contents("t.json.weft"), "0,1,0");
}

TEST_F(Restart, ARunThatFailsAtOnceChangesNothing) {
  output_of("weft record -o t.weft --max-size 1M --keep 2 -- steps rotate mark:crash");
  run("for command in no-such-command false; do weft record -o t.weft --max-size 1M --keep 2 -- "
      "$command; done");
  EXPECT_EQ(files(), "t-001.weft t.weft");
  EXPECT_EQ(contents("t.weft"), "0,1,0");
}

TEST_F(Restart, StaysWithinKeep) {
  output_of(
      "for run in 1 2 3 4 5; do for output in t.weft u.json; do weft record -o $output --max-size "
      "1M "
      "--keep 3 -- steps frames:$run; done; done");
  EXPECT_EQ(files(), "t-003.weft t-004.weft t.weft u-003.weft u-004.weft u-005.weft");
  EXPECT_EQ(contents(), "12,0,0");
  EXPECT_EQ(contents("u*.weft"), "12,0,0");
}

TEST_F(Restart, AfterTheRecorderWasKilled) {
  output_of(
      "service='weft record -o t.weft --max-size 1M -- steps frames:2 rotate frames:3 mark:crash'\n"
      "$service\n"
      "$service touch:ready idle:stop & await 'test -e ready'; kill -KILL $!; wait $! || true\n"
      "$service; touch stop");
  EXPECT_EQ(contents(), "15,3,0");
}

TEST_F(Restart, WithKeepAFlightRecordersLastRingStaysBesideItsSnapshots) {
  const std::string service = "weft record -o t.weft --trigger deadline --keep 2 -- steps ";
  run(service + "trigger:a trigger:b frames:3 mark:crash signal:9");
  output_of(service + "frames:1");
  EXPECT_EQ(files(), "t-001.weft t-002.weft t-003.weft t.weft");
  EXPECT_EQ(contents("t-003.weft"), "3,1,0");
  output_of(service + "frames:1");
  EXPECT_EQ(files(), "t-001.weft t-002.weft t-004.weft t.weft");
}

TEST_F(Restart, TheSummaryTellsOfEveryPartThatIsMissing) {
  // 1, 2 and 3 are of the first run; 4, 5 and t.weft of the second.
  output_of(
      "for run in 1 2; do weft record -o t.weft -- steps frames:1 rotate frames:1 rotate frames:1; "
      "done");
  for (const char* missing : {"t-002", "t-003", "t-004", "t-005", "t"}) {
    const std::string rest = fmt::format("$(ls t*.weft | grep -vx {}.weft)", missing);
    EXPECT_EQ(query("select source, reason from loss where utid is null", rest), "rotation,cut")
        << missing;
    const Outcome outcome = run("weft summary " + rest);
    EXPECT_TRUE(contains(outcome.err, "a part of the recording is missing")) << missing;
    EXPECT_TRUE(contains(outcome.out, "a part is not among the files")) << missing;
  }
  EXPECT_EQ(query("select count(*) from loss where ts + dur <= (select ts from frame order by ts "
                  "limit 1 offset 2) and dur > 0",
                  "t-00[1245].weft t.weft"),
            "1");

  const std::string others = " parts of the recording\nLost within them: none";
  EXPECT_EQ(summary_of_losses("t-00[2-5].weft t.weft"), "Not among these files: earlier" + others);
  EXPECT_EQ(summary_of_losses("t-002.weft"), "Not among these files: earlier and later" + others);
  EXPECT_EQ(output_of("weft summary t-002.weft --json | jq -c .parts_not_read"),
            R"(["earlier","later"])");
  EXPECT_EQ(summary_of_losses("t-001.weft"), "Not among these files: later" + others);
}

}  // namespace
}  // namespace weft::test
