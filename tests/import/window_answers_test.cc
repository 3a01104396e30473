// What explain says of a frame does not depend on the window that it is read in.
#include <fmt/core.h>

#include <map>
#include <random>

#include "analysis/explain/diagnose.h"
#include "import/crowded_machine.h"
#include "import/format.h"
#include "import/load.h"
#include "support/shell.h"

namespace weft::test {
namespace {

struct Path {
  Duration from = kMaxDuration;
  Duration to = 0;
  std::string steps;
};

/// By stream and number.
std::map<std::string, Path> paths_of(const Trace& trace, const std::optional<std::string>& per) {
  const Diagnosis diagnosis = explain::diagnose(trace, {.per = per, .deadline = 1});
  std::map<std::string, Path> paths;
  for (const PathStep step : diagnosis.critical_path.rows()) {
    Path& path = paths[fmt::format("{} {}", diagnosis.strings[step.stream], step.number)];
    const Duration from = step.ts - trace.origin;
    path.from = std::min(path.from, from);
    path.to = std::max(path.to, from + step.dur);
    path.steps += fmt::format("{} +{} {} {} on {}\n", from, step.dur, diagnosis.strings[step.kind],
                              diagnosis.strings[step.culprit], step.cpu.index());
  }
  return paths;
}

class WindowAnswers : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  /// Returns all steps of the whole trace.
  std::string expect_the_same_in_windows(bool has_frames, const std::optional<std::string>& per) {
    const CrowdedMachine machine(path("made.weft"), has_frames, 1);
    const std::string name = path("made." + GetParam());
    if (GetParam() != "weft") output_of("weft convert made.weft -o " + name);
    const auto load = [&](const Window& window) {
      return paths_of(load_trace({&name, 1}, window, foreign_formats()), per);
    };
    const std::map<std::string, Path> whole = load({});
    EXPECT_EQ(whole.size(), CrowdedMachine::kRounds);

    std::string all_steps;
    std::mt19937 random(1);
    for (const auto& [first_name, first] : whole) {
      all_steps += first.steps;
      const Duration from = first.from - static_cast<Duration>(random() % 2 * (random() % 999'999));
      const Duration to = first.to + static_cast<Duration>(random() % 2 * (random() % 999'999'999));
      std::map<std::string, Path> part = load({from, to});
      for (const auto& [frame, path] : whole) {
        if (path.from < from || path.to > to) continue;
        EXPECT_EQ(part[frame].steps, path.steps) << frame << " from " << from << " to " << to;
      }
      if (HasFailure()) break;
    }
    return all_steps;
  }
};

INSTANTIATE_TEST_SUITE_P(, WindowAnswers, testing::Values("weft", "txt", "pftrace"),
                         [](const auto& info) { return info.param; });

TEST_P(WindowAnswers, TheSameThreadsHeldTheCpus) {
  const std::string steps = expect_the_same_in_windows(true, std::nullopt);
  EXPECT_TRUE(contains(steps, "preempted left on 0"));
  EXPECT_TRUE(contains(steps, "preempted right on 1"));
}

TEST_P(WindowAnswers, NamedSlicesKeepTheirNumbers) { expect_the_same_in_windows(false, "infer"); }

TEST_P(WindowAnswers, AGuessedLoopKeepsItsRoundsAndNumbers) {
  expect_the_same_in_windows(false, std::nullopt);
}

}  // namespace
}  // namespace weft::test
