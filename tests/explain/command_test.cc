// `weft explain`, and the tables and track that come with it, on text logs of built traces.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "explain/sketch.h"
#include "export/text/writer.h"
#include "support/shared_data.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Explain : public ShellTest {
 protected:
  void save() {
    text::write_trace(sketch_.finish(), File::open(path("trace.txt"), O_WRONLY | O_CREAT));
  }

  /// A hog takes 13 ms in the frames that `is_hit`.
  void camera(const std::function<bool(int)>& is_hit, std::string_view hog_name = "logrotate",
              Us deadline = 16'000) {
    const Actor& hog = sketch_.actor(hog_name, 1, hog_name);
    for (int number = 0; number < 600; ++number) {
      const FrameId frame = infer_.until(number * 10'000).begin(number, number * 10'000, deadline);
      infer_.work_for(frame, [&] {
        infer_.in_slice("preprocess", [&] {
          if (is_hit(number)) infer_.run(1000).wait_for_cpu(13'000, &hog).run(1300);
          if (!is_hit(number)) infer_.run(2000);
        });
        infer_.run("detect", 6100);
      });
      infer_.end(frame);
    }
    save();
  }

  void steps(const std::function<void(Us)>& step) {
    infer_.in_slice("main", [&] {
      infer_.run("load", 90'000);
      for (int i = 0; i < 20; ++i) {
        infer_.sleep(5000);
        step(i == 7 ? 4000 : 0);
      }
    });
    save();
  }

  std::string jq(const std::string& filter, const std::string& options = "") {
    return output_of("weft explain trace.txt --json " + options + " | jq -c '" + filter + "'");
  }

  Sketch sketch_;
  Actor& infer_ = sketch_.actor("infer", 1);
};

TEST_F(Explain, LeadsWithOneSentenceAndThenTheEvidence) {
  camera([](int number) { return number == 412; });
  const Outcome outcome = run("weft explain trace.txt");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out, R"(camera: 600 frames, typical 8.10 ms, 3 missed the 16.0 ms deadline
The source sets the pace, 100 fps; the next bottleneck is thread infer, in use 81% of the time: 61% in detect, 20% in preprocess.

Frame 412 took 21.4 ms (+13.3 ms), and made frames 413-414 late: logrotate held CPU 1.
  +13.0 ms  98%  logrotate (pid 871) held CPU 1 while infer was in preprocess
  weft query trace.txt -e 'select * from critical_path where frame_id = 412'
  weft convert trace.txt --from 4111ms --to 4150ms --frame 412 -o frame412.pftrace

What would gain most for camera:
  0 missed, not 3  without logrotate                 --what-if logrotate=0
  1 missed, not 3  if detect were twice as fast      --what-if detect=0.5
  2 missed, not 3  if preprocess were twice as fast  --what-if preprocess=0.5
)");
}

TEST_F(Explain, JsonHasTheFixedKeys) {
  camera([](int number) { return number == 412; });
  EXPECT_EQ(
      jq("{schema_version, warnings}, (.streams[] | {name, frames, typical_ns, deadline_ns, "
         "missed})"),
      "{\"schema_version\":1,\"warnings\":[]}\n"
      R"({"name":"camera","frames":600,"typical_ns":8100000,"deadline_ns":16000000,"missed":3})");
  EXPECT_EQ(
      jq(".streams[0].slow[1] | {frame, dur_ns, excess_ns}, (.causes[0] | {kind, culprit, thread, "
         "where, origin_frame, pid})"),
      "{\"frame\":413,\"dur_ns\":19500000,\"excess_ns\":11400000}\n"
      R"({"kind":"preempted","culprit":"logrotate","thread":"infer","where":"preprocess","origin_frame":412,"pid":871})");
  EXPECT_EQ(jq("[.streams[].slow[] | .dur_ns - ([.causes[].ns] | add)]"), "[0,0,0]");
}

TEST_F(Explain, RepeatsAreGroupedWithTheirPeriod) {
  camera([](int number) { return number % 100 == 12 && number != 312; });
  EXPECT_TRUE(
      contains(output_of("weft explain trace.txt"),
               "  Periodic, every 1.00 s, logrotate: 5 times, at frames 12, 112, 212, 412, 512; 15 "
               "frames late in all\n"));
  EXPECT_EQ(jq(".streams[0].patterns | map({period_ns, incidents: .incidents | length})"),
            R"([{"period_ns":1000000000,"incidents":5}])");
}

TEST_F(Explain, IrregularRepeatsHaveNoPeriod) {
  camera([](int number) {
    return number == 12 || number == 70 || number == 260 || number == 333 || number == 580;
  });
  EXPECT_TRUE(contains(output_of("weft explain trace.txt"), "  It repeats: 5 times"));
}

TEST_F(Explain, ADeadlineThatATypicalFrameMissesBlamesNobody) {
  camera([](int) { return false; });
  const std::string text = output_of("weft explain trace.txt --deadline 5ms");
  EXPECT_TRUE(contains(text, "too short for a typical frame: 600 frames missed it"));
  EXPECT_TRUE(contains(text, "6.10 ms       +0 ns  compute  detect\n"));
  EXPECT_EQ(jq(".streams[0] | [.missed, (.slow | length), .patterns]", "--deadline 5ms"),
            "[600,600,[]]");
}

TEST_F(Explain, AnyFrameCanBeAskedFor) {
  camera([](int number) { return number == 412; });
  EXPECT_TRUE(contains(output_of("weft explain trace.txt --frame 7"),
                       "Frame 7 took 8.10 ms (+0 ns), which is about typical."));
  EXPECT_EQ(jq("[.streams[0].slow[] | .frame, .causes[0].origin_frame]", "--frame ' 414'"),
            "[414,412]");
}

TEST_F(Explain, WrongOptionsSayWhatWouldBeRight) {
  camera([](int) { return false; });
  EXPECT_TRUE(contains(run("weft explain trace.txt --frame 600").err,
                       "there is no frame 600; the numbers run from 0 to 599"));
  EXPECT_TRUE(contains(run("weft explain trace.txt --per Detect").err, "did you mean \"detect\"?"));
  EXPECT_TRUE(contains(run("weft query trace.txt --per x -e 'select 1'").err,
                       "the commonest are \"preprocess\", \"detect\""));
  EXPECT_EQ(run("weft explain trace.txt --frame 600").status, 1);
  EXPECT_EQ(run("weft explain trace.txt --frame last").status, 2);
  EXPECT_EQ(run("weft explain trace.txt --deadline 5").status, 2);
}

TEST_F(Explain, WithoutFramesItPicksTheRepeatingSliceAndSaysSo) {
  steps([&](Us extra) {
    infer_.in_slice("step", [&] { infer_.run("a", 1000).run("b", 1000 + extra); });
  });
  const std::string text = output_of("weft explain trace.txt");
  EXPECT_TRUE(contains(text, "each slice \"step\" counts as one"));
  EXPECT_TRUE(contains(text, "Frame 7 took 6.00 ms (+4.00 ms): b computed for longer."));
  EXPECT_EQ(jq("[.unit, .streams[0].name, .streams[0].slow[].excess_ns]", "--per b"),
            R"(["slice","b",4000000])");
}

TEST_F(Explain, ALoopWithNoSliceAroundItIsCutAtItsPause) {
  infer_.run("read", 100);
  steps([&](Us extra) {
    infer_.run("write", 200 + extra).run("launch", 10).run("launch", 10).run("read", 1000);
  });
  EXPECT_EQ(
      jq("[.unit, (.streams[0] | .name, .typical_ns, (.slow[] | .frame, .causes[0].culprit))]"),
      R"(["chosen_round","write",1220000,7,"write"])");
}

TEST_F(Explain, ASliceThatSleepsBetweenFramesIsNoPartOfThem) {
  steps([&](Us extra) {
    infer_.run("detect", 1000 + extra).in_slice("vsync", [&] { infer_.sleep(9000 - extra); });
  });
  EXPECT_EQ(jq("[.streams[0] | .name, .slow[].frame]"), R"(["detect",7])");
}

TEST_F(Explain, ADelayInManySmallPartsHasNoCulprit) {
  steps([&](Us extra) {
    infer_.in_slice("step", [&] {
      for (int i = 0; i < 10; ++i) infer_.run("op" + std::to_string(i), 100 + extra / 10);
    });
  });
  EXPECT_TRUE(contains(
      output_of("weft explain trace.txt"),
      "no single culprit stands out, but 4.00 ms of it is compute, spread over 10 places."));
}

TEST_F(Explain, NothingThatRepeatsIsNoError) {
  infer_.run("once", 100);
  save();
  EXPECT_TRUE(
      contains(output_of("weft explain trace.txt"), "no frames, and no slice that repeats"));
  EXPECT_EQ(jq("[.unit, .streams]"), "[null,[]]");
}

TEST_F(Explain, AGpuIsIdleWhileTheHostPreparesItsFirstKernel) {
  WEFT_REQUIRE_SHARED_DATA();
  EXPECT_TRUE(contains(
      output_of("weft explain '" + shared_data("diagnosis-cases") + "'/idle_whole_trace.json"),
      "was idle 80% of the whole trace\n"
      "  80%  its next task was not submitted; the host was in prepare\n"));
}

TEST_F(Explain, AGraphKeepsItsRateWhenRecordsAreDropped) {
  WEFT_REQUIRE_SHARED_DATA();
  EXPECT_TRUE(contains(output_of("weft explain '" + shared_data("tiovx-emulated") + "'/full_?.bin"),
                       "The source sets the pace, 50.0 fps; the next bottleneck is engine "
                       "DSP_C7-1 of TIOVX, in use 42% of the time."));
}

TEST_F(Explain, NamesStayText) {
  camera([](int number) { return number == 412; }, "a\"b\x1b[2J\n'$(x)");
  EXPECT_TRUE(contains(output_of("weft explain trace.txt"), R"(: a"b\x1b[2J\n'$(x) held CPU 1.)"));
  EXPECT_EQ(jq(".streams[0].slow[0].causes[0].culprit"), R"json("a\"b\u001b[2J\n'$(x)")json");
}

TEST_F(Explain, TheCommandsThatItSuggestsShowTheCause) {
  camera([](int number) { return number == 412; });
  output_of(R"(mv -- trace.txt $'-my\ttrace.txt')");
  for (const std::string options : {"", "--from 4s --deadline '20 ms'", "--per preprocess"}) {
    const std::string suggested =
        "weft explain " + options + R"( -- $'-my\ttrace.txt' | grep '^  weft')";
    EXPECT_TRUE(
        contains(output_of("rm -f *.pftrace; " + suggested + " | bash -e"), "preempted  logrotate"))
        << options;
    EXPECT_EQ(output_of("ls *.pftrace"), "frame412.pftrace") << options;
  }
}

TEST_F(Explain, PathsAndCausesAreTables) {
  camera([](int number) { return number == 412; });
  EXPECT_EQ(query("select kind, culprit, dur from critical_path where number = 412 order by ts",
                  "trace.txt"),
            "compute,preprocess,1000000\npreempted,logrotate,13000000\ncompute,preprocess,"
            "1300000\ncompute,detect,6100000");
  EXPECT_EQ(query("select kind, other_frame_id from critical_path where number = 413 limit 1",
                  "trace.txt"),
            "queue,412");
  EXPECT_EQ(query("select number, culprit, origin_frame from cause where rank = 1", "trace.txt"),
            "412,logrotate,412\n413,logrotate,412\n414,logrotate,412");
}

TEST_F(Explain, ThePathOfEachLateFrameIsATrackInPerfetto) {
  WEFT_REQUIRE(run("perfetto-query").status == 0, "cannot get Perfetto's trace processor");
  camera([](int number) { return number == 412; });
  output_of("weft convert trace.txt -o trace.pftrace");
  EXPECT_EQ(output_of(R"(perfetto-query trace.pftrace "
      select track.name, path.name, path.dur, sum(step.dur), max(step.name) from slice path
      join slice step on step.parent_id = path.id join track on track.id = path.track_id
      where path.category = 'weft.critical_path' group by path.id order by path.ts" | tail -n +2 | tr '\t' ,)"),
            "camera critical path,path of frame 412,21400000,21400000,preempted: logrotate\n"
            "camera critical path,path of frame 413,19500000,19500000,queue: detect\n"
            "camera critical path,path of frame 414,17600000,17600000,queue: detect");
}

}  // namespace
}  // namespace weft::test
