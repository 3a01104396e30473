// Triggers, and the snapshots that they keep.
#include <fmt/core.h>

#include "capture/capture_test.h"
#include "capture/flight_recorder.h"

namespace weft::test {
namespace {

using Flight = CaptureTest;

constexpr const char* kMissed =
    "select number, (select count(*) from slice where frame_id = frame.id) from frame where status "
    "= 'missed'";
constexpr const char* kReason = "select value from metadata where name = 'trigger'";

TEST_F(Flight, ThreeMissesInAHundredThousandFramesLeaveThreeSnapshots) {
  // The ring holds 7,000 frames, and the program does not wait for the recorder.
  const Outcome outcome = run(
      "weft record -o t.weft --buffer 1M --trigger deadline --before 20ms --after 10ms -- steps "
      "frames:20000 miss frames:29999 miss frames:39999 miss frames:9999");
  ASSERT_EQ(files(), "t-001.weft t-002.weft t-003.weft t.weft") << outcome.err;
  int number = 0;
  for (const char* frame : {"20000", "50000", "90000"}) {
    const std::string snapshot = fmt::format("t-{:03}.weft", ++number);
    EXPECT_TRUE(contains(query(kMissed, snapshot), fmt::format("{},1", frame)));
    EXPECT_TRUE(contains(query(kReason, snapshot), fmt::format("frame {} of steps missed", frame)));
    EXPECT_TRUE(contains(outcome.err, fmt::format("kept {}: frame {}", snapshot, frame)));
  }
  EXPECT_EQ(query("select max(number) from frame", "t.weft"), "99999");
  expect_nothing_left();
}

TEST_F(Flight, MemoryAndDiskDoNotGrowWithTheRun) {
  // Each trigger moves a whole ring into the recorder.
  const auto use = [&](int rounds) {
    return output_of(
        fmt::format("rm -f t*.weft; weft record -o t.weft --buffer 2M --trigger deadline --after 0 "
                    "--keep 3 -- steps "
                    "$(for i in $(seq {}); do echo frames:20000 trigger:x sleep:15; done) "
                    "'shell:grep RssAnon /proc/$(ps -o ppid= -p $PPID | xargs)/status | tr -dc "
                    "0-9' 2>/dev/null",
                    rounds));
  };
  const long short_run = std::stol(use(40));
  const long long_run = std::stol(use(120));
  if (std::string_view(WEFT_SANITIZER).empty()) {
    // A recorder that is held up takes a whole ring at once, and keeps the room for it and its
    // copy.
    EXPECT_LT(long_run, short_run + 4096);
  }
  EXPECT_EQ(output_of("ls t*.weft | wc -l"), "4");
  EXPECT_LT(std::stol(output_of("cat t*.weft | wc -c")), 4 * 9 << 20);
}

TEST_F(Flight, ATriggerOutlastsARecorderThatIsLate) {
  output_of(
      "weft record --buffer 512K --trigger deadline -- steps idle:go frames:5000 miss frames:50000 "
      "touch:done &\n"
      "await 'ls $WEFT_RUNTIME_DIR/*/*/*.buffer'; kill -STOP $!; touch go; await 'test -e done'; "
      "kill -CONT $!; wait $!");
  EXPECT_EQ(query(kMissed, "trace-001.weft"), "5000,1");
  EXPECT_EQ(query("select distinct reason from loss", "trace-001.weft"), "overwritten");
}

TEST_F(Flight, ASnapshotHoldsTheTimeBeforeAndAfter) {
  output_of(
      "weft record --before 300ms --after 200ms -- steps frames:700:1000 'trigger:a \"b\"' "
      "frames:600:1000");
  EXPECT_EQ(
      query("select string_value from instant join args using (arg_set_id)", "trace-001.weft"),
      "\"a \"\"b\"\"\"");
  const std::string in_window =
      "select min(number), max(number), count(*) from frame, (select value + 0 t from {}) where ts "
      "+ dur >= t - 300e6 and ts <= t + 200e6";
  const std::string time =
      query("select value from metadata where name = 'trigger_ts'", "trace-001.weft");
  EXPECT_EQ(query("select min(number), max(number), count(*) from frame", "trace-001.weft"),
            query(fmt::format(fmt::runtime(in_window), "(select " + time + " value)")));
  EXPECT_EQ(query("select count(*) from loss", "trace-001.weft"), "0");
  // Recording went on, and what was copied is still in the ring.
  EXPECT_EQ(frames(), "0,1299,1300");
  EXPECT_EQ(flaws(), "");
}

TEST_F(Flight, ASnapshotReachesBackToTheBeginOfItsFrame) {
  output_of(
      "weft record --trigger deadline --before 0 --after 0 -- infer --frame-count 1 --deadline-ms "
      "0.001");
  EXPECT_EQ(query("select status, (select count(*) from task where frame_id = frame.id) from frame",
                  "trace-001.weft"),
            "missed,20");
}

TEST_F(Flight, MissesInARowAreOneIncident) {
  output_of(
      "weft record --trigger deadline --after 10s -- steps frames:5 miss miss sleep:50 miss "
      "frames:5");
  EXPECT_EQ(files(), "trace-001.weft trace.weft");
  EXPECT_EQ(query(kMissed, "trace-001.weft"), "5,1\n6,1\n7,1");
}

TEST_F(Flight, EachMissOfARunIsInASnapshot) {
  output_of("weft record --trigger deadline --after 0 -- steps frames:3 miss miss miss sleep:200");
  EXPECT_EQ(query("select max(int_value) from args", "$(ls trace-*.weft | tail -1)"), "5");
}

TEST_F(Flight, WhatASnapshotSharesWithItsRecordingIsReadOnce) {
  output_of(
      "weft record --mode ring --after 0 -- steps frames:10 trigger:x idle:trace-001.weft "
      "frames:10");
  EXPECT_EQ(frames("trace*.weft"), "0,19,20");
  EXPECT_TRUE(contains(run("weft summary trace*.weft").err, "a snapshot overlaps another"));
}

TEST_F(Flight, OnlyTheTriggersThatWereAskedForCount) {
  output_of("weft record --mode ring -- steps miss");
  run("weft record --trigger deadline -- steps frames:3 signal:11");
  output_of("weft record --trigger crash -- steps miss exec frames:1 daemon frames:1");
  run("weft record --trigger crash -- steps frames:1 signal:15");
  EXPECT_TRUE(contains(run("weft record -- steps trigger:x").err, "with --mode ring, it keeps"));
  EXPECT_EQ(files(), "trace.weft");
  EXPECT_EQ(query("select category, name from instant"), "weft,trigger");
}

TEST_F(Flight, ACrash) {
  EXPECT_EQ(run("weft record -o a.weft --trigger crash -- steps frames:9 signal:6").status, 134);
  EXPECT_EQ(query(kReason, "a-001.weft"), "steps crashed: Aborted");
  EXPECT_EQ(frames("a-001.weft"), "0,8,9");

  output_of(
      "weft record -o b.weft --trigger crash -- sh -c 'steps frames:4 signal:9; steps mark:after'");
  EXPECT_EQ(query(kReason, "b-001.weft"), "steps ended without calling exit");
  EXPECT_EQ(frames("b-001.weft"), "0,3,4");
  EXPECT_EQ(files(), "a-001.weft a.weft b-001.weft b.weft");
}

TEST_F(Flight, ASignalAndAFile) {
  output_of(
      "touch flag\n"
      "weft record --trigger signal,file:flag --after 0 -- steps frames:1 touch:started until:stop "
      "&\n"
      "await 'test -e started'; kill -USR1 $!; await 'test -e trace-001.weft'\n"
      "touch flag; await 'test -e trace-002.weft'\n"
      "rm flag; sleep 0.2; echo >flag; await 'test -e trace-003.weft'\n"
      "touch stop; wait $!; test -e flag");
  EXPECT_EQ(files(), "trace-001.weft trace-002.weft trace-003.weft trace.weft");
  EXPECT_EQ(query(kReason, "trace-001.weft"), "SIGUSR1 came");
  EXPECT_EQ(query(kReason, "trace-003.weft"), "flag was touched");
  EXPECT_EQ(query("select name, incomplete from slice where depth = 0 order by ts desc limit 1",
                  "trace-003.weft"),
            "loop,1");
}

TEST_F(Flight, NumbersGoOnFromAnEarlierRunWhoseSnapshotsOnlyKeepRemoves) {
  output_of("weft record --mode ring -- steps trigger:old");
  output_of("weft record --mode ring -- steps trigger:a");
  EXPECT_EQ(query(kReason, "trace-001.weft"), "old");
  const Outcome outcome = run("weft record --mode ring --keep 2 -- steps trigger:b trigger:c");
  EXPECT_EQ(files(), "trace-003.weft trace-004.weft trace.weft");
  EXPECT_TRUE(
      contains(outcome.err, "2 snapshots: trace-003.weft and trace-004.weft; --keep removed 2"));
}

TEST_F(Flight, ASnapshotHasTheKernelsEvents) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  output_of(
      "weft record --sources default --trigger deadline --before 100ms --after 50ms -- steps "
      "frames:1200:1000 miss frames:200:1000");
  // Each frame sleeps once, and those at the edges may have done so outside.
  EXPECT_EQ(query("select count(*) >= (select count(*) - 3 from frame), count(*) > 5, max(ts) - "
                  "min(ts) < 200e6 "
                  "from sched join thread using (utid) where utid = (select begin_utid from frame)",
                  "trace-001.weft"),
            "1,1,1");
}

TEST(FlightRecorder, AStormIsCoveredWithFewSnapshots) {
  FlightRecorder recorder({.before = 2 * kSecond, .after = kSecond});
  std::vector<FlightRecorder::Stretch> stretches;
  for (Timestamp time(100 * kSecond); time.ns() < 400 * kSecond; time += 10 * kMillisecond) {
    recorder.add({.time = time});
    for (auto& stretch : recorder.take_ended(time)) stretches.push_back(stretch);
  }
  EXPECT_EQ(stretches.size(), FlightRecorder::kBurst + 99);
  for (size_t i = 1; i < stretches.size(); ++i) EXPECT_LE(stretches[i].from, stretches[i - 1].to);
}

}  // namespace
}  // namespace weft::test
