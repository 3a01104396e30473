// weft record --device, with firmware whose every move the test decides.
#include <algorithm>
#include <random>

#include "device/device_test.h"

namespace weft::test {
namespace {

using Device = DeviceTest;

TEST_F(Device, RecordsEveryKindOfEventAndLetsGo) {
  play(
      "start_board dev 256 2; tell dev count 0 5\n"
      "weft record --device dev -- bash -c 'tell dev tour 1' 2>err; tell dev count 0 3");
  expect_tour("trace.weft");
  EXPECT_EQ(flaws(), "");
  EXPECT_EQ(steps(), ",,0");
  EXPECT_EQ(query("select name, value from metadata"), "board firmware,1.0");
  EXPECT_EQ(query("select count(*) from process"), "0");
  EXPECT_TRUE(contains(read("err"), "none lost"));
  EXPECT_EQ(steps("dev"), "0,2,3");
}

TEST_F(Device, ItsEventsSurviveTheTextLogAndPerfetto) {
  play(
      "start_board dev 256 2; weft record --device dev -- bash -c 'tell dev tour 1'\n"
      "weft convert trace.weft -o trace.txt; weft convert trace.weft -o trace.pftrace");
  for (const char* copy : {"trace.txt", "trace.pftrace"}) {
    expect_tour(copy);
    EXPECT_EQ(query("select name, device from track where category = 'power'", copy),
              "board/dsp0 volts,board");
  }
}

TEST_F(Device, TheOptionsChooseEventsLevelsAndCores) {
  play(
      "start_board dev 256 3\n"
      "weft record --device dev --enable io:off,boot,typo --log-level debug "
      "--engine-filter -dsp1 -- "
      "bash -c 'tell dev tour 1; tell dev tour 2' 2>err");
  EXPECT_EQ(query("select name from instant"), "off\nalways");
  EXPECT_EQ(query("select level from log"), "info\ndebug\nwarning");
  EXPECT_EQ(query("select engine from task_run union all select name from slice"), "dsp0");
  EXPECT_TRUE(contains(read("err"), "\"typo\" matched no category or event"));
  EXPECT_FALSE(contains(read("err"), "io:off"));
}

TEST_F(Device, KeptAndLostAddUpWhenTheRecorderIsAway) {
  play(
      "start_board dev 64 1\n"
      "weft record --device dev -- bash -c 'kill -STOP $PPID; tell dev flood 0 5000; kill -CONT "
      "$PPID' 2>err");
  EXPECT_EQ(query("select (select count(*) from slice) + sum(events), source, reason from loss"),
            "5000,core board/boss,buffer_full");
  EXPECT_EQ(query("select count(*) from stats"), "0");
  EXPECT_TRUE(contains(read("err"), "on core boss of board"));
}

TEST_F(Device, FillKeepsTheFirstAndRingKeepsSnapshots) {
  play(
      "start_board dev 1024 1\n"
      "weft record -o fill.weft --device dev --mode fill --buffer 64K -- bash -c 'tell dev count 0 "
      "9000'\n"
      "weft record --device dev --trigger signal --before 200ms --after 10ms -- bash -c "
      "'tell dev count 0 7; sleep 1.5; tell dev tour; kill -USR1 $PPID; sleep 0.3'");
  EXPECT_EQ(query("select min(int_value), max(int_value) + 1 + (select sum(events) from loss), "
                  "count(*) < 3000 from args",
                  "fill.weft"),
            "0,9000,1");
  EXPECT_EQ(steps("trace-001.weft"), ",,0");
  EXPECT_EQ(query("select count(*) from clock where error_ns is null", "trace-001.weft"), "0");
  EXPECT_EQ(steps(), "0,6,7");
}

TEST_F(Device, EveryTrueTimeLiesWithinTheErrorOfAWrappingDriftingTimer) {
  for (const std::string ppm : {"100", "-100"}) {
    play("rm -f dev; start_board dev 1024 2 " + ppm +
         "\nweft record --device dev -- bash -c 'tell dev truth 1 6000'");
    EXPECT_EQ(flaws(), "");
    EXPECT_EQ(query("select abs(drift_ppm - " + ppm + ") < 2, error_ns < 50000 from clock"), "1,1")
        << query("select * from clock");
    EXPECT_EQ(
        query("select count(*) > 100, max(abs(miss)) <= (select error_ns from clock) from (select "
              "value - lag(ts) over (order by ts) miss from (select ts, null value from instant "
              "union all "
              "select ts, value from counter)) where miss is not null"),
        "1,1");
  }
}

TEST_F(Device, NoTaskStartsBeforeItsSubmit) {
  play("start_board dev 256 2; weft record --device dev -- bash -ec 'submit early; submit late'");
  EXPECT_EQ(query("select t.name, start_ts >= submit_ts, s.dur >= 2e6, s.ts > start_ts and s.ts + "
                  "s.dur < finish_ts from task t join slice s on task_id = t.id"),
            "inference,1,1,1\ninference,1,1,1");
  EXPECT_EQ(query("select name, value from stats"), "task_run_moved_after_submit,1");
}

TEST_F(Device, AResetKeepsWhatCameBeforeEvenUnread) {
  play(
      "start_board dev 256 2\n"
      "weft record --device dev -- bash -c 'kill -STOP $PPID; tell dev tour 1; tell dev open 1; "
      "tell dev reset; tell dev count 1 3; kill -CONT $PPID; sleep 0.2' 2>err");
  expect_tour("trace.weft");
  EXPECT_EQ(query("select name, incomplete from slice where depth = 0"),
            "outer,0\nstuck,1\nstep,0\nstep,0\nstep,0");
  EXPECT_EQ(query("select name from clock where error_ns is not null order by 1"),
            "board\nboard after reset 1");
  EXPECT_EQ(query("select count(*) from loss"), "0");
  EXPECT_TRUE(contains(read("err"), "board was reset at about"));
  EXPECT_TRUE(contains(run("weft summary trace.weft").err, "board was reset, and was up again at"));
}

TEST_F(Device, ACoreThatStartsLateAgreesOnTheTime) {
  play(
      "start_board dev 256 2\n"
      "weft record --device dev -- bash -c 'sleep 1.2; tell dev restart 1; tell dev truth 1 50'");
  EXPECT_EQ(
      query("select max(abs(ts - (select value from counter c where c.ts > i.ts limit 1))) < 1e6 "
            "from instant i where name = 'probe'"),
      "1");
}

TEST_F(Device, TheRecordingGoesOnAfterItsMemoryIsWiped) {
  play(
      "start_board dev 256 2\n"
      "weft record --device dev --flush-period 10ms -- bash -c 'tell dev tour 1; sleep 0.5; "
      "tell dev wipe; sleep 0.5; tell dev count 1 3' 2>err");
  expect_tour("trace.weft");
  EXPECT_EQ(query("select name from slice where depth = 0"), "outer\nstep\nstep\nstep");
  EXPECT_EQ(query("select distinct source, reason from loss order by 1"),
            "core board/boss,cut\ncore board/dsp0,cut");
  EXPECT_TRUE(contains(read("err"), "its memory was wiped"));
}

TEST_F(Device, ADamagedHeaderAndAResetStillGiveANewClock) {
  play(
      "start_board dev 1024 2; weft record --device dev -- bash -c 'sleep 0.3; tell dev behead; "
      "sleep 0.1; tell dev truth 1 200'");
  EXPECT_EQ(
      query("select max(abs(ts - (select value from counter c where c.ts > i.ts limit 1))) < 1e7 "
            "from instant i where name = 'probe'"),
      "1");
}

TEST_F(Device, ARestartWithANewFileIsFollowed) {
  play(
      "start_board dev 256 1; export first=$!\n"
      "weft record --device dev -- bash -c 'tell dev count 0 2; sleep 0.2; kill $first; rm dev; "
      "board dev 128 1 & sleep 1; tell dev count 0 3; sleep 0.2; kill $!'");
  EXPECT_EQ(steps(), "0,2,5");
  EXPECT_EQ(query("select reason from loss"), "cut");
}

TEST_F(Device, ACoreWithDamagedNamesIsMissedAloudUntilAResetMendsThem) {
  play(
      "start_board dev 64 2; printf X | dd of=dev bs=1 conv=notrunc seek=$(grep -abo outer dev | "
      "tail -1 | cut -d : -f 1)\n"
      "weft record --device dev -- bash -c 'tell dev reset; sleep 0.3; tell dev count 1 3' 2>err");
  EXPECT_TRUE(contains(read("err"), "core 1 of board has not started, or its names are damaged"));
  EXPECT_EQ(steps(), "0,2,3");
}

TEST_F(Device, GarbageInARingsStateRepeatsNoEvent) {
  play(
      "start_board dev 256 1; export board=$!\n"
      "weft record --device dev -- bash -c 'tell dev count 0 1000; kill -STOP $board; cp dev good; "
      "for next in \"\\1\\0\" \"\\0\\100\"; do printf $next | dd of=dev bs=1 seek=208 "
      "conv=notrunc; sleep 0.1; "
      "dd if=good of=dev bs=4 skip=52 seek=52 count=1 conv=notrunc; sleep 0.1; done; kill -CONT "
      "$board'");
  EXPECT_EQ(steps(), "0,999,1000");
  EXPECT_EQ(flaws(), "");
}

TEST_F(Device, ATimerThatIsNotAsDeclaredIsPointedOut) {
  play(
      "start_board dev 64 1 300000; weft record --device dev -- bash -c 'tell dev truth 0 50' "
      "2>err");
  EXPECT_TRUE(contains(read("err"), "and not 1e+09, so its times may be wrong"));
  EXPECT_TRUE(contains(run("weft summary trace.weft").err, "times its declared rate"));
}

TEST_F(Device, TwinsNeverShareATask) {
  play(
      "start_board a 2048 1; cp a b; start_board b 2048 1\n"
      "weft record --device a --device b -- bash -c 'tell a jobs 0 3000; tell b jobs 0 3000'");
  EXPECT_EQ(query("select count(*), (select count(*) from task_run) from task"), "6000,6000");
}

TEST_F(Device, AHangKeepsWhatCameBefore) {
  play(
      "start_board dev 256 2\n"
      "weft record --device dev -- bash -c 'tell dev tour 1; tell dev hang 1; sleep 0.2' 2>err\n"
      "weft record -o again.weft --device dev -- true 2>again");
  expect_tour("trace.weft");
  EXPECT_EQ(query("select name, dur > 100e6 from slice where incomplete"), "stuck,1");
  EXPECT_TRUE(contains(read("err"), "core dsp0 of board has had no heartbeat since about"));
  EXPECT_TRUE(
      contains(run("weft explain trace.weft").err, " s, in stuck; its last log: 100% text"));
  EXPECT_TRUE(contains(read("again"), "core dsp0 of board does not answer"));
  // Nor has recording it erased its last words.
  expect_tour("dev");
}

TEST_F(Device, SeveralAreRecordedAtOnce) {
  play(
      "mkdir 0000:01:00.0; start_board a 64 1; start_board b 64 1 50; start_board 0000:01:00.0/c "
      "64 1\n"
      "weft record --device a --device b:0 --device third=0000:01:00.0/c:0x0:64K -- bash -c "
      "'tell a count 0 1; tell b count 0 2; tell 0000:01:00.0/c count 0 3'");
  EXPECT_EQ(query("select device, count(*) from slice join track t on t.id = track_id group by 1 "
                  "order by min(ts)"),
            "board,1\nboard #2,2\nthird,3");
  EXPECT_EQ(query("select count(*) from clock"), "3");
}

TEST_F(Device, AKilledRecordersEventsAreRescuedOnce) {
  play(
      "start_board dev 1024 1\n"
      "weft record --device dev --flush-period 50ms -- bash -c 'tell dev open; tell dev count 0 "
      "500; "
      "sleep 0.3; tell dev count 0 500; kill -KILL $PPID' || true\n"
      "tell dev count 0 500; weft recover &>err; sleep 0.1; tell dev count 0 3");
  EXPECT_EQ(steps("trace-recovered.weft"), "0,499,1500");
  EXPECT_EQ(query("select count(*) from slice where name = 'stuck'", "trace-recovered.weft"), "1");
  EXPECT_TRUE(contains(read("err"), "released the device"));
  EXPECT_EQ(steps("dev"), "0,2,3");
}

TEST_F(Device, OneThatCannotBeRecordedGetsOneLine) {
  const auto refusal = [&](const std::string& options) {
    const Outcome outcome =
        run(with_devices("start_board dev 64 1; head -c 4096 /dev/zero >zeros\n"
                         "weft record " +
                         options + " -- touch ran"));
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(read("ran"), "(missing)");
    return outcome.err;
  };
  EXPECT_TRUE(contains(refusal("--device none"), "none: No such file"));
  EXPECT_TRUE(contains(refusal("--device zeros"), "zeros holds no Weft region; has its firmware"));
  EXPECT_TRUE(contains(refusal("--device dev:1M"), "holds no Weft region at offset 0x100000"));
  EXPECT_TRUE(
      contains(refusal("--device dev:0:4K"), "takes 65,536 bytes, but only 4,096 are there"));
  EXPECT_TRUE(contains(refusal("--device dev:0xzz"), "\"0xzz\" is not a number"));
  EXPECT_TRUE(contains(refusal("--device dev --device dev"), "is being traced by another"));
}

TEST_F(Device, OneThatVanishesHarmsNobody) {
  play(
      "start_board dev 256 1; board=$!\n"
      "weft record --device dev -- bash -c \"tell dev tour; sleep 0.3; kill -KILL $board; "
      "truncate -s 0 dev; sleep 0.1\"");
  expect_tour("trace.weft");
}

TEST_F(Device, GarbageNeverCrashesTheHost) {
  play("start_board dev 32 2; tell dev tour 1; tell dev count 0 300; tell dev open 1");
  const std::string sound = read("dev");
  std::mt19937 random(7);
  for (int round = 0; round < 60; ++round) {
    std::string bytes = sound;
    for (int hit = 0; hit < 1 << round % 10; ++hit) {
      // Half of them fall on a core's status and names.
      const size_t area = 128 + random() % 2 * ((sound.size() - 128) / 256 * 128);
      const size_t at =
          hit % 2 == 0 ? area + random() % (round % 3 == 0 ? 112 : 4096) : random() % bytes.size();
      bytes[at] = static_cast<char>(random() % 4 == 0 ? 0xff : random());
    }
    write("dump" + std::to_string(round), bytes);
  }
  EXPECT_EQ(output_of(R"sh(
    for dump in dump*; do
      for to in pftrace txt; do weft convert $dump -o x.$to 2>err || grep -q '^weft: ' err; done
    done; echo survived)sh"),
            "survived");

  // The same garbage comes and goes under a recorder, with the device alive.
  const Outcome live = run(with_devices(R"sh(
    rm dev; start_board dev 32 2
    weft record --device dev -- bash -c 'for dump in dump*; do
      dd if=$dump of=dev conv=notrunc status=none; tell dev count 1 50; done
      dd if=/dev/urandom of=dev bs=128 seek=1 count=255 conv=notrunc status=none; sleep 0.1' &&
    weft summary trace.weft)sh"));
  EXPECT_EQ(live.status, 0) << live.err;
}

}  // namespace
}  // namespace weft::test
