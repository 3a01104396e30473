#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

#include "analysis/explain/report/report.h"
#include "analysis/explain/throughput/throughput.h"
#include "explain/random_trace.h"

namespace weft::test {
namespace {

void check_sums(const Trace& trace, const explain::Options& options) {
  const explain::Explanation explanation(trace, options);
  for (const explain::Stream& stream : explanation.streams()) {
    for (const explain::SlowFrame& frame : stream.slow) {
      const explain::Unit& unit = explanation.index().units[frame.unit];
      const std::vector<explain::Cause> causes = explanation.causes_of(frame);
      RC_ASSERT(causes.empty() || causes.front().blame == frame.cause.blame);
      Duration sum = 0;
      for (const explain::Cause& cause : causes) {
        RC_ASSERT(cause.dur > 0);
        RC_ASSERT(cause.excess <= cause.dur);
        sum += cause.dur;
      }
      RC_ASSERT(sum == unit.dur);
      RC_ASSERT(std::ranges::is_sorted(causes, std::greater(), &explain::Cause::excess));

      Timestamp reached = unit.ts;
      for (const explain::Step& step : explanation.path_of(frame)) {
        RC_ASSERT(step.ts == std::exchange(reached, step.ts + step.dur));
      }
      RC_ASSERT(reached == unit.end());
    }
  }
  for (const explain::EngineTime& engine : find_idle_reasons(explanation.index())) {
    Duration sum = 0;
    for (const explain::IdleTime& idle : engine.reasons) sum += idle.dur;
    RC_ASSERT(sum == engine.idle);
  }

  std::ostringstream json;
  write_json(explanation, list_limits(explanation), json);
  RC_ASSERT(!as_text(explanation, {}, true).empty());
}

TEST(ExplainProperty, CausesSumToTheDurationOfEveryFrame) {
  EXPECT_TRUE(rc::check([] {
    const auto first_seed = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>());
    for (uint32_t i = 0; i < 10; ++i) {
      Trace trace = RandomTrace(first_seed + i).finish();
      check_sums(trace, {.deadline = 1});
      check_sums(trace, {});
      forget_frames(trace);
      check_sums(trace, {.deadline = 1});
    }
  }));
}

}  // namespace
}  // namespace weft::test
