#include <gtest/gtest.h>

#include "analysis/explain/replay/what_if.h"
#include "analysis/explain/report/what_if_text.h"
#include "explain/random_trace.h"

namespace weft::test {
namespace {

namespace replay = explain::replay;

/// Calls `check` for random and damaged traces: with their frames and without, whole and in part.
void for_each_script(const std::function<void(const replay::Forecaster&)>& check) {
  for (uint32_t seed = 0; seed < 300 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Trace trace = RandomTrace(seed).finish();
    for (int round = 0; round < 2; ++round) {
      const explain::Explanation explanation(trace, {});
      const explain::Index& index = explanation.index();
      const size_t units = index.units.all.size();
      for (const size_t first : {size_t{0}, units / 2})
        check({index, explanation.graph(), replay::Window::of(index.units, first, units)});
      describe_what_if(explanation, replay::find_what_if(explanation, {}));
      forget_frames(trace);
    }
  }
}

replay::Target some_work(const replay::Script& script, double factor) {
  replay::Target target{{"", factor}};
  for (const std::string_view name : {"s0", "s2", "k1", "op"}) {
    if (const StringId id = script.index.trace.strings.find(name)) target.names.insert(id);
  }
  return target;
}

TEST(ReplayProperty, WithNoChangeEveryMomentComesWhenItDid) {
  size_t claims = 0;
  for_each_script([&](const replay::Forecaster& forecaster) {
    const replay::Script& script = forecaster.script();
    const replay::Replay again = run(script, {}, replay::CpuTime::kAsRecorded);
    for (size_t i = 0; i < script.nodes.size(); ++i) {
      ASSERT_EQ(again.times[i].ns(), script.nodes[i].ts.ns()) << "node " << i;
      if (script.nodes[i].claims) ++claims;
    }
    const std::vector<Duration> times = frame_times(script, again);
    for (size_t i = 0; i < times.size(); ++i) {
      const explain::Unit unit = script.index.units[script.frames[i].unit];
      ASSERT_EQ(times[i], unit.dur);
      ASSERT_EQ(again.times[script.frames[i].end.index()], unit.end());
    }
    for (const replay::Prediction& prediction : forecaster.predict({}))
      ASSERT_EQ(prediction.after, prediction.before);
  });
  EXPECT_GT(claims, 300);
}

// Where frames compete for a pool, a lock or a CPU, one that comes sooner may get in another's way.
TEST(ReplayProperty, WithNothingSharedASpeedUpMakesNoFrameEndLater) {
  size_t sooner = 0;
  for_each_script([&](const replay::Forecaster& forecaster) {
    const replay::Script& script = forecaster.script();
    if (std::ranges::any_of(script.nodes, [](const auto& node) { return bool(node.claims); }))
      return;
    const replay::Target target = some_work(script, 0.5);
    const replay::Replay faster = run(script, {&target, 1}, replay::CpuTime::kAsRecorded);
    for (const replay::ScriptFrame& frame : script.frames) {
      ASSERT_LE(faster.times[frame.end.index()], script[frame.end].ts);
      if (faster.times[frame.end.index()] < script[frame.end].ts) ++sooner;
    }
  });
  EXPECT_GT(sooner, 300);
}

TEST(ReplayProperty, EveryFrameEndsAfterAnyChange) {
  for_each_script([](const replay::Forecaster& forecaster) {
    for (const double factor : {0.0, 1000.0}) {
      const replay::Target target = some_work(forecaster.script(), factor);
      for (const replay::Prediction& prediction : forecaster.predict({&target, 1})) {
        ASSERT_GE(prediction.after.typical, 0);
        ASSERT_LT(prediction.after.p99, 1000 * kSecond);
      }
    }
  });
}

}  // namespace
}  // namespace weft::test
