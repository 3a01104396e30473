// Real pipelines with planted causes. The machine's own noise can outweigh a plant, so those of a
// usual size are replayed from recordings, and the live ones are huge.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "support/shell.h"

namespace weft::test {
namespace {

class Planted : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  /// Applies `filter` to the list of verdicts on `trace`, by the answers in the file `truth`.
  std::string score(const std::string& trace, const std::string& filter) {
    return output_of(
        fmt::format("weft explain {} --deadline 1ns --json | jq --slurpfile truth truth -f "
                    "'{}/tests/explain/score.jq' | jq -cs '{}'",
                    trace, WEFT_SOURCE_DIR, filter));
  }

  void unpack() {
    const std::string stem = WEFT_SOURCE_DIR "/tests/explain/recordings/" + GetParam();
    output_of(fmt::format("xz -dc '{0}.txt.xz' >trace.txt; cp '{0}.jsonl' truth", stem));
  }
};

INSTANTIATE_TEST_SUITE_P(, Planted, testing::Values("chain", "pool", "fork", "batch"),
                         [](const auto& info) { return info.param; });

/// Shapes in which each cause is planted too, but an overload only where frames can pile up.
class PlantedShape : public Planted {};

INSTANTIATE_TEST_SUITE_P(, PlantedShape,
                         testing::Values("full-middle", "full-even", "dropping", "flows",
                                         "gil-crowd", "tcp", "ordered", "shared"),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(PlantedShape, EveryCauseComesFirstInItsFrameWithItsSize) {
  unpack();
  EXPECT_EQ(score("trace.txt", R"(map(select(.role == "planted"))
      | [length >= 13, map(select(.verdict != "right" or .is_sized == false))])"),
            "[true,[]]");
}

TEST_P(PlantedShape, NineteenInTwentyOfTheFramesBehindInheritIt) {
  unpack();
  EXPECT_EQ(score("trace.txt", R"(
      map(select(.role == "queued")) | map(select(.verdict != "right")) as $wrong
      | if length >= 20 and 20 * ($wrong | length) <= length then "enough" else $wrong end)"),
            "\"enough\"");
}

TEST_P(Planted, EveryCauseComesFirstInItsFrame) {
  unpack();
  EXPECT_EQ(
      score("trace.txt",
            R"(map(select(.role == "planted")) | [length, map(select(.verdict != "right"))])"),
      "[14,[]]");
}

TEST_P(Planted, EveryPlantedFrameIsFoundLateAndReportedUnderItsCause) {
  unpack();
  EXPECT_EQ(output_of(R"(weft explain trace.txt --json | jq -c --slurpfile truth truth '
      [.streams[0].patterns[] | {frame: .incidents[].frames[], kind, culprit}] as $reported
      | [$truth[] | select(.role == "planted") | {frame, kind, culprit}] - $reported')"),
            "[]");
}

TEST_P(Planted, NineInTenOfTheFramesBehindInheritIt) {
  unpack();
  EXPECT_EQ(score("trace.txt",
                  R"(
      map(select(.role == "queued")) | map(select(.verdict != "right")) as $wrong
      | if length > 40 and 10 * ($wrong | length) <= length then "enough" else $wrong end)"),
            "\"enough\"");
}

TEST_P(Planted, WithoutTheSchedulerItNamesNoKindThatOnlyThatCouldShow) {
  unpack();
  output_of("grep -vE '^weft \\S+ (sched|thread_state|begin) ' trace.txt >bare.txt");
  EXPECT_EQ(score("bare.txt",
                  R"(map(select(.role == "planted")
      | select(.cause | IN("compute", "realtime-hog", "lock-sleep", "operator")) | .got))"),
            R"(["slice resize","slice normalise","slice resize","device conv2"])");
}

TEST_P(Planted, ALiveRunNamesTheHolderOfALock) {
  WEFT_REQUIRE(geteuid() == 0, "wake-ups need root");
  output_of(fmt::format("weft record --sources sched -- planted {} lock-sleep 1 1 1 300 >truth",
                        GetParam()));
  EXPECT_EQ(score("trace.weft", R"(map(select(.role == "planted") | .got))"), R"(["sleep flush"])");
}

class Demo : public ShellTest {};

TEST_F(Demo, NamesTheNoisyNeighbour) {
  WEFT_REQUIRE(geteuid() == 0, "the neighbour's priority and name need root");
  output_of(
      "weft record --sources sched -- noisy-neighbour infer --picture-side 256 --frame-count 200");
  EXPECT_TRUE(
      contains(output_of("weft explain trace.weft --json | jq -r '.streams[0].patterns[].text'"),
               "noisy-neighbour (pid "));
}

}  // namespace
}  // namespace weft::test
