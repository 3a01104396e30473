// Which threads become streams, and what the commands say about them.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "export/text/writer.h"
#include "periods/loops.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Choice : public ShellTest, protected LoopSketch {
 protected:
  /// For a second.
  void tick(Actor& actor, Us every, Us dur) {
    for (Us ts = every; ts <= 1'000'000; ts += every) actor.until(ts + jitter(20)).run(dur);
    rest(actor);
  }
  void play_with_hog() {
    play(Timer::kSkips, [&] { loop.wait_for_cpu(25'000, &hog); });
  }
  void forget_subject() {
    sketch.builder.at<&Metadata::name>(Id<Metadata>(0)) = sketch.text("other");
  }
  void save() { text::write_trace(sketch.finish(), File::open(path("t.txt"), O_WRONLY | O_CREAT)); }
};

TEST_F(Choice, AThreadThatWakesAtRandomIsNoStream) {
  for (int i = 0; i < 500; ++i) loop.sleep(5000 + jitter(10'000)).run(1000);
  EXPECT_EQ(explain(), "");
}

TEST_F(Choice, NorAreThreadsThatOnlyHandWorkBackAndForth) {
  for (int i = 0; i < 200; ++i) {
    loop.until(other.now, &other).run(2000 + jitter(300));
    other.until(loop.now, &loop).run(2000 + jitter(300));
  }
  EXPECT_EQ(explain(), "");
}

TEST_F(Choice, HousekeepingIsLeftOut) {
  play(Timer::kSkips);
  tick(other, 50'000, 20);
  EXPECT_EQ(explain(), "loop 100:");
  EXPECT_EQ(explain({.thread = "other"}), "other 20:");
}

TEST_F(Choice, AnIdleLoopIsKeptBesideASlowerOneThatWorks) {
  tick(loop, 1000, 5);
  tick(other, 50'000, 5000);
  EXPECT_EQ(explain(), "loop 1000:; other 20:");
}

TEST_F(Choice, AHeartbeatIsNotWhatABatchJobDoes) {
  loop.run(1'000'000);
  tick(other, 50'000, 20);
  EXPECT_EQ(explain(), "");
}

TEST_F(Choice, OtherProgramsAreLeftOut) {
  play(Timer::kSkips);
  tick(sketch.actor("compositor", 1, "desktop"), 16'000, 3000);
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_F(Choice, OfAWholeSystemOnlyProgramsThatWorkAreTaken) {
  forget_subject();
  play(Timer::kSkips);
  tick(other, 1000, 5);
  tick(sketch.actor("kworker/1:0", 2, "kworker/1:0"), 4000, 1000);
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_F(Choice, ThreadsOfOneNameAreToldApart) {
  tick(loop, 10'000, 1000);
  tick(sketch.actor("loop", 1), 20'000, 1000);
  EXPECT_EQ(explain(), "loop 900 100:; loop 903 50:");
  EXPECT_EQ(explain({.thread = "903"}), "loop 50:");
}

TEST_F(Choice, SlicesThatHoldTheWorkWin) {
  play(loop, Timer::kSkips, 100, [&](int) { loop.run("step", 2000).run(10); });
  EXPECT_EQ(explain(), "step 100:");
  EXPECT_EQ(explain({.thread = "loop"}), "loop 100:");
}

TEST_F(Choice, SlicesThatHoldLittleOfItDoNot) {
  play(loop, Timer::kSkips, 100, [&](int) { loop.run("log", 100).run(2000); });
  EXPECT_EQ(explain(), "loop 100:");
}

TEST_F(Choice, RecordedFramesWin) {
  play(loop, Timer::kSkips, 100,
       [&](int n) { loop.end(loop.run(2000).begin(n, loop.now - 2000)); });
  EXPECT_EQ(explain(), "camera 100:");
}

TEST_F(Choice, TheRecordedDeadlineCountsUnlessAnotherIsGiven) {
  sketch.builder.add(Metadata{sketch.text(machine_facts::kDeadlineKey), sketch.text("30000000")});
  play_with_hog();
  EXPECT_EQ(explain(), "loop 100:");
  EXPECT_EQ(explain({.deadline = 20 * kMillisecond}), "loop 100: 40 preempted hog 27ms");
  EXPECT_EQ(explain({.deadline = 0}), "loop 100: 40 preempted hog 27ms");
}

TEST_F(Choice, TheCommandsAgree) {
  play_with_hog();
  save();
  const std::string text = output_of("weft explain t.txt");
  EXPECT_TRUE(contains(text, "loop: 100 frames, one every 10.0 ms, typical 2.01 ms, 1 over 1.5"));
  EXPECT_TRUE(contains(text, "Frame 40 took 27.0 ms (+25.0 ms): hog held CPU 0."));
  EXPECT_EQ(output_of("weft explain t.txt --json --deadline 5ms --what-if hog=0 | jq -c '[.unit, "
                      "(.streams[0] | .name, .missed, .slow[0].frame, .what_if.missed)]'"),
            R"(["wake_up","loop",1,40,0])");
  EXPECT_EQ(output_of("weft query t.txt --thread loop --csv -e \"select stream, culprit, dur from "
                      "critical_path where kind = 'preempted'\" | tail -1"),
            "loop,hog,25000000");
  output_of(
      "weft convert t.txt --thread loop --frame 40 -o t.pftrace; weft convert t.txt -o t.html");
}

TEST_F(Choice, ABadThreadGetsOneLine) {
  play_with_hog();
  other.run(5000);
  save();
  const auto error_of = [&](const std::string& options) {
    const Outcome outcome = run("weft explain t.txt " + options);
    EXPECT_NE(outcome.status, 0);
    return outcome.err;
  };
  EXPECT_EQ(error_of("--thread lop"),
            "weft: the trace has no thread \"lop\"; did you mean \"loop\"?\n");
  EXPECT_EQ(error_of("--thread 77"),
            "weft: the trace has no thread \"77\"; these wake regularly: loop (900)\n");
  EXPECT_EQ(error_of("--thread other"),
            "weft: thread other does not wake regularly, so it has no frames; these wake "
            "regularly: loop (900)\n");
  EXPECT_TRUE(contains(error_of("--thread loop --per step"), "use one of them"));
}

}  // namespace
}  // namespace weft::test
