// Flushing, rotating, and starting and stopping on cue.
#include <fmt/core.h>

#include <sstream>

#include "base/shell_words.h"
#include "capture/capture_test.h"

namespace weft::test {
namespace {

using Long = CaptureTest;

TEST_F(Long, StatisticsHaveASampleAtTheEnd) {
  output_of("weft record --sources memory --poll-period 1h -- sleep 0.2");
  EXPECT_EQ(query("select count(*) from counter join track on id = track_id where name = 'Cached'"),
            "2");
}

TEST_F(Long, TheFlushPeriodDecidesWhenEventsReachTheFile) {
  const auto early_frames = [&](const char* period, const char* wait) {
    return output_of(
        fmt::format("rm -f started stop; count() {{ weft query trace.weft.partial --csv -e 'select "
                    "count(*) from frame' 2>/dev/null | tail -1; }}\n"
                    "weft record --flush-period {} -- steps frames:7 touch:started idle:stop &\n"
                    "await 'test -e started'; {}; count; touch stop; wait $!",
                    period, wait));
  };
  EXPECT_EQ(early_frames("1h", "sleep 1.5"), "0");
  EXPECT_EQ(early_frames("5ms", "await '[ $(count) = 7 ]'"), "7");
  EXPECT_EQ(frames(), "0,6,7");
  EXPECT_EQ(flaws(), "");
}

TEST_F(Long, PartsAreSmallReadableAloneAndWholeTogether) {
  output_of("weft record -o t.weft --max-size 128K -- steps frames:30000 thread:30000");
  std::istringstream parts(files());
  int count = 0;
  for (std::string part; parts >> part; ++count) {
    EXPECT_LE(read(part).size(), 128 << 10) << part;
    const Outcome outcome = run("weft summary " + part);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "") << part;
    EXPECT_EQ(query("select count(*) from slice where name != 'work' union all select count(*) "
                    "from task_run where engine != 'core' "
                    "union all select count(*) from loss",
                    part),
              "0\n0\n0")
        << part;
  }
  EXPECT_GT(count, 4);
  EXPECT_EQ(frames("t*.weft"), "0,59999,60000");
  EXPECT_EQ(flaws("t*.weft"), "");
  EXPECT_EQ(query("select count(*) from process", "t*.weft"), "1");

  EXPECT_TRUE(contains(run("weft summary t-001.weft t-003.weft").err,
                       "a part of the recording is missing"));
  EXPECT_TRUE(contains(flaws("t-001.weft t-003.weft"), "cut"));
}

TEST_F(Long, KeepLeavesTheNewestParts) {
  const Outcome outcome =
      run("weft record -o t.weft --max-size 64K --keep 3 -- steps frames:60000");
  EXPECT_EQ(output_of("ls | wc -l"), "3");
  EXPECT_TRUE(contains(outcome.err, "--keep removed"));
  EXPECT_EQ(query("select min(number) > 30000, max(number), max(number) - min(number) + 1 = "
                  "count(*) from frame",
                  "t*.weft"),
            "1,59999,1");
}

TEST_F(Long, ASizeCapEndsTheRecordingInAnyFormat) {
  for (const std::string output : {"t.weft", "t.pftrace"}) {
    write("cap.cfg",
          "write_into_file: true max_file_size_bytes: 100000 buffers { size_kb: 32768 }\n"
          "data_sources { config { name: 'track_event' } }");
    const Outcome outcome = run(fmt::format(
        "weft record -c cap.cfg -o {0} -- steps frames:100000 idle:{0} recording", output));
    EXPECT_EQ(outcome.out, "0\n");
    EXPECT_TRUE(contains(outcome.err, "size cap"));
    EXPECT_LE(read(output).size(), 100000);
    EXPECT_GT(read(output).size(), 40000);
  }
  EXPECT_EQ(query("select min(number), max(number) + 1 = count(*) from frame", "t.weft"), "0,1");
}

TEST_F(Long, StartAndStopOnFrames) {
  for (const char* mode : {"stream", "ring", "fill"}) {
    // Too small for the frames before the start.
    output_of(
        fmt::format("weft record --mode {} --buffer 64K --start-on frame:20000 --stop-on "
                    "frame:20099 -- steps frames:50000",
                    mode));
    EXPECT_EQ(frames(), "20000,20099,100") << mode;
    EXPECT_EQ(query("select count(*) from slice"), "100") << mode;
    EXPECT_EQ(flaws(), "") << mode;
  }
}

TEST_F(Long, StartAndStopOnEvents) {
  const auto marks = [&](const std::string& options) {
    output_of("weft record " + options +
              " -- steps mark:a mark:b mark:a mark:c mark:b mark:a mark:d");
    return query("select group_concat(name, '') from instant");
  };
  EXPECT_EQ(marks("--start-on event:c"), "cbad");
  EXPECT_EQ(marks("--start-on event:app:a:2 --stop-on event:a:3"), "acba");
  EXPECT_EQ(marks("--start-on event:2 --stop-on event:4"), "bac");
  EXPECT_EQ(marks("--start-on event:c --disable c"), "bad");
  EXPECT_EQ(marks("--start-on event:3 --disable a"), "bd");

  output_of("weft record --start-on event:work:11 --stop-on event:work:20 -- steps frames:100");
  EXPECT_EQ(query("select min(int_value), max(int_value), count(*) from args"), "10,19,10");
}

TEST_F(Long, TheTraceEndsAtItsStop) {
  output_of(
      "weft record --sources memory --poll-period 1ms --stop-on frame:1 -- steps frames:2 "
      "idle:trace.weft");
  EXPECT_EQ(query("select max(ts) < (select max(ts + dur) from frame) + 100e6 from counter"), "1");
}

TEST_F(Long, StartAndStopOnTime) {
  output_of(
      "weft record --start-on 1s --stop-on 2s -- steps mark:early until:trace.weft mark:late");
  EXPECT_EQ(query("select min(number) > 0, count(*) > 0, max(ts) - min(ts) < 1.5e9, (select "
                  "count(*) from instant) from frame"),
            "1,1,1,0");
}

TEST_F(Long, OneProcessStartsTheOthers) {
  output_of(
      "weft record --start-on event:go -- sh -ec 'steps mark:early touch:ready until:stop & "
      "steps idle:ready sleep:50 mark:go sleep:500 touch:stop; wait $!'");
  // The mark is stamped after it has woken the recorder, so on a busy CPU a frame can get ahead.
  EXPECT_EQ(query("select name, (select min(ts) > instant.ts - 25e6 from frame) from instant"),
            "go,1");
}

TEST_F(Long, AStartThatNeverComesIsReported) {
  const Outcome outcome =
      run("weft record --sources default --start-on frame:100 -- steps frames:10");
  EXPECT_TRUE(contains(outcome.err, "the recording never started"));
  EXPECT_EQ(query("select count(*) from frame"), "0");
  output_of("weft record -- steps frames:1; weft record --start-on event:typo -- steps frames:2");
  EXPECT_EQ(frames(), "0,0,1");
  EXPECT_EQ(run("weft record --start-on frame:8 --stop-on frame:2 -- true").status, 2);
}

TEST_F(Long, EnginesAreChosenByNameAndTile) {
  const auto engines = [&](const std::string& list) {
    output_of("weft record --engine-filter=" + shell_quote(list) + " -- steps frames:1 engines");
    EXPECT_EQ(query("select count(*) from task"), "6");
    EXPECT_EQ(
        query("select count(*) from stall where track_id not in (select track_id from task_run)"),
        "0");
    return query(
        "select group_concat(engine, '|') from (select engine from task_run order by task_id)");
  };
  EXPECT_TRUE(contains(run("weft record --engine-filter core,nope -- steps frames:1").err,
                       "none lost\nweft: \"nope\" matched no engine"));
  EXPECT_EQ(engines("core,dma"), "core|dma");
  EXPECT_EQ(engines("-*i*"), "core|dma");
  EXPECT_EQ(engines("0,0:1,0"), "\"tile(0,0)|tile 1, 0\"");
  EXPECT_EQ(engines("-0,0:1,9"), "core|dma|aie_2_3");
}

}  // namespace
}  // namespace weft::test
