// What a bad alignment, a device's clock or a loss may cloud, and what it may not.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "explain/sketch.h"
#include "export/text/writer.h"
#include "support/shell.h"

namespace weft::test {
namespace {

/// app.txt has a loop, whose frame 30 waits 5 ms for logrotate. system.txt has the scheduler's view
/// of it, begins 377 ms earlier, and is on a clock that is 5 s ahead.
class TwoTraces : public ShellTest {
 protected:
  TwoTraces() {
    save("app.txt", program());
    save("system.txt", system());
  }

  static Trace play(Sketch::Scheduler scheduler, Us ahead) {
    Sketch sketch;
    sketch.scheduler = scheduler;
    Actor& main = sketch.actor("main");
    Actor& hog = sketch.actor("logrotate", 0, "logrotate");
    main.now = hog.now = ahead;
    hog.run(100);
    for (int number = 0; number < 60; ++number) {
      const Us jitter = number * number * 37 % 900;
      const FrameId frame =
          main.until(ahead + 377'000 + number * 13'000 + jitter).begin(number, main.now, 6000);
      main.work_for(frame, [&] {
        main.in_slice("infer", [&] {
          main.run(1000);
          if (number == 30) main.wait_for_cpu(5000, &hog);
          main.run(2000);
        });
      });
      main.end(frame);
    }
    return sketch.finish();
  }
  static Trace program() { return play(Sketch::Scheduler::kNone, 0); }
  static Trace system() {
    Trace trace = play(Sketch::Scheduler::kAll, 5'000'000);
    trace.slices = {};
    trace.frames = {};
    trace.frame_scopes = {};
    for (const ThreadId id : trace.threads.ids()) trace.threads.at<&Thread::kernel_only>(id) = true;
    return trace;
  }
  void save(std::string_view name, const Trace& trace) const {
    text::write_trace(trace, File::open(path(name), O_WRONLY | O_CREAT | O_TRUNC));
  }
  void put_on_one_boot() const {
    for (auto [name, trace] : {std::pair("app.txt", &program), {"system.txt", &system}}) {
      Trace booted = trace();
      booted.time_base.boot_id = "b007";
      booted.time_base[SystemClock::kMonotonic] = trace == &program ? 5 * kSecond : 0;
      save(name, booted);
    }
  }

  std::string cause(const std::string& operands) const {
    return output_of("weft explain --json " + operands + R"sh( |
        jq -r '.streams[0].slow[] | "\(.frame): \(.causes[0].kind) \(.causes[0].culprit)"')sh");
  }
  /// Those that speak of alignment.
  std::string warnings(const std::string& operands) const {
    return output_of("weft explain --json " + operands +
                     R"( | jq -r '.warnings[] | select(test("align"))')");
  }
  /// The option that the warning recommends.
  std::string advice(const std::string& operands) const {
    const std::string warning = warnings(operands);
    return warning.substr(warning.rfind(" --align"));
  }
};

TEST_F(TwoTraces, AWrongAlignmentNamesNoProcessAndSaysWhatIsRight) {
  for (const std::string operands :
       {"app.txt system.txt --align start", "system.txt app.txt --align start",
        "app.txt system.txt --align -5.013000s", "app.txt system.txt --align -5.002s"}) {
    EXPECT_EQ(cause(operands), "30: slice infer") << operands;
    EXPECT_TRUE(contains(warnings(operands), "scheduler data is not used")) << operands;
    const std::string mended = operands.substr(0, operands.find(" --align")) + advice(operands);
    EXPECT_EQ(cause(mended), "30: preempted logrotate") << mended;
    EXPECT_EQ(warnings(mended), "") << mended;
  }
}

TEST_F(TwoTraces, ARightOffsetLosesNothingHoweverFewDigitsItHas) {
  EXPECT_EQ(cause("app.txt system.txt --align -5s"), "30: preempted logrotate");
}

TEST_F(TwoTraces, TheErrorSurvivesExportAndAnotherMerge) {
  write("other.json", R"([{"ph":"X","name":"load","pid":1,"tid":1,"ts":10,"dur":20}])");
  for (const std::string merged : {"merged.txt", "merged.pftrace"}) {
    for (const char* operands : {"app.txt system.txt", "system.txt app.txt"}) {
      output_of("weft convert --align start -o " + merged + ' ' + operands);
      EXPECT_EQ(cause(merged), "30: slice infer") << merged << operands;
      EXPECT_TRUE(contains(warnings(merged), "scheduler data is not used"));
      EXPECT_EQ(cause("other.json " + merged + " --align 0"), "30: slice infer");
    }
  }
}

TEST_F(TwoTraces, ASharedClockLosesNothingUnlessAlignOverridesIt) {
  put_on_one_boot();
  EXPECT_EQ(cause("app.txt system.txt"), "30: preempted logrotate");
  EXPECT_EQ(query("select count(*) from clock", "app.txt system.txt"), "0");
  EXPECT_EQ(cause("app.txt system.txt --align start"), "30: slice infer");
  EXPECT_EQ(query("select name, error_ns from clock", "app.txt system.txt --align start"),
            "system.txt,377000000");
}

TEST_F(TwoTraces, AProgramKeepsItsOwnSchedulerDataBesideAMisalignedTrace) {
  save("whole.txt", play(Sketch::Scheduler::kAll, 0));
  for (const char* other : {"system.txt", "app.txt"}) {
    const std::string operands = std::string("whole.txt --align 3ms ") + other;
    EXPECT_EQ(cause(operands), "30: preempted logrotate") << other;
  }
}

TEST_F(TwoTraces, WithNothingToMeasureAnOffsetIsAsGoodAsItsLastDigit) {
  write("a.json", R"([{"ph":"X","name":"load","pid":1,"tid":1,"ts":10,"dur":20}])");
  for (const auto& [how, error] : {std::pair("1.5ms", "100000"),
                                   {"-2s", "1000000000"},
                                   {"2.000001s", "1000"},
                                   {"start", "unknown"}}) {
    EXPECT_EQ(query("select ifnull(error_ns, 'unknown') from clock",
                    std::string("app.txt a.json --align ") + how),
              error);
  }
}

/// Frame 10 of "app" waits 5 ms for an idle npu to start its task. "backup" is another process.
class Clouds : public testing::Test {
 protected:
  void play() {
    for (int number = 0; number < 20; ++number) {
      const FrameId frame = main_.until(number * 20'000).begin(number, main_.now);
      main_.work_for(frame, [&] {
        const TaskId task = main_.run("resize", 1000).submit("network", frame);
        sketch_.run_task(task, main_.now + (number == 10 ? 5020 : 20), 2000);
        main_.wait_for(task, 50);
      });
      main_.end(frame);
    }
    trace_ = sketch_.finish();
    limits_.clear();
    for (const std::string& line : list_limits(explain::Explanation(trace_, {}))) limits_ += line;
  }
  /// Gives "backup" a task on that device, before the first frame needs one.
  void use(std::string_view device) {
    const StringId name = sketch_.text(device);
    const StringId engine = sketch_.text("core0");
    sketch_.builder.add(TaskRun{backup_.submit("copy"), name, engine, Sketch::at(10), kMicrosecond,
                                sketch_.builder.engine_track(name, engine)});
  }
  void lose_in_frame_10(std::string_view source) {
    sketch_.builder.add(Loss{.source = sketch_.text(source),
                             .ts = Sketch::at(202'000),
                             .dur = kMillisecond,
                             .reason = LossReason::kBufferFull});
  }

  static constexpr const char* kKnown = "10: dispatch network +5000\n";
  static constexpr const char* kLost = "10: unknown lost events +5020\n";
  Sketch sketch_;
  Actor& main_ = sketch_.actor("main");
  Actor& backup_ = sketch_.actor("backup", 1, "backup");
  Trace trace_;
  std::string limits_;
};

TEST_F(Clouds, AnotherDevicesClockCloudsNothing) {
  use("dsp");
  sketch_.builder.add(Clock{sketch_.text("dsp timer")});
  play();
  EXPECT_EQ(verdicts(trace_), kKnown);
  EXPECT_EQ(limits_, "");
}

TEST_F(Clouds, AStatedFactCountsForMoreThanAClocksName) {
  use("dsp");
  sketch_.builder.add(Clock{sketch_.text("dsp timer")});
  sketch_.builder.add(Metadata{sketch_.text("on clock dsp timer"), sketch_.text("device npu")});
  play();
  EXPECT_EQ(verdicts(trace_), "10: unknown clock error +5000\n");
  EXPECT_TRUE(contains(limits_, "clock dsp timer has an unknown error"));
}

TEST_F(Clouds, AClockOfNoKnownDeviceMayBeAnyOnes) {
  sketch_.builder.add(Clock{sketch_.text("timer")});
  play();
  EXPECT_EQ(verdicts(trace_), "10: unknown clock error +5000\n");
}

TEST_F(Clouds, AStrangersLossCloudsNothing) {
  use("dsp");
  sketch_.add_loss(202'000, 1000, &backup_);
  lose_in_frame_10("core dsp/core0");
  play();
  EXPECT_EQ(verdicts(trace_), kKnown);
  EXPECT_EQ(limits_, "");
}

TEST_F(Clouds, TheLossOfAProcessThatSharesTheDeviceDoes) {
  use("npu");
  sketch_.add_loss(202'000, 1000, &backup_);
  play();
  EXPECT_EQ(verdicts(trace_), kLost);
  EXPECT_TRUE(contains(limits_, "events were lost during 1 slow frame"));
}

TEST_F(Clouds, TheDevicesOwnLossDoes) {
  lose_in_frame_10("device npu");
  play();
  EXPECT_EQ(verdicts(trace_), kLost);
}

TEST_F(Clouds, ALossOfTheFileDoes) {
  lose_in_frame_10("file");
  play();
  EXPECT_EQ(verdicts(trace_), kLost);
}

}  // namespace
}  // namespace weft::test
