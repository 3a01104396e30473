// Inputs that are large enough to be cut into jobs, and to be summarised.
#include <gtest/gtest.h>

#include "report/run.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

using LargeTrace = ShellTest;

TEST_F(LargeTrace, OutputsAreTheSameWithAnyNumberOfThreads) {
  EXPECT_EQ(output_of(R"(
    awk 'BEGIN {
      srand(1); print "["
      for (i = 0; i < 120000; i++) {
        printf "{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"name\":\"n%d\",\"ts\":%d,\"dur\":%.3f,",
          i % 3, rand() * rand() * 300, int(i / 6) * 100 + i % 2 * 5, (i % 2 ? 20 : 90) - rand() * 9
        printf "\"args\":{\"x\":%f}},\n", rand()
      }
    }' > large.json
    for threads in 1 4; do
      export WEFT_THREADS=$threads
      weft summary large.json --json > $threads.summary
      weft diff large.json large.json --json > $threads.diff
      weft convert large.json -o $threads.whole.html
      weft convert large.json --report-size 600K -o $threads.part.html
    done
    for output in summary diff whole.html part.html; do cmp 1.$output 4.$output; done
    jq '[.slices[].count] | add' 4.summary)"),
            "120000");
}

TEST(LargeReport, SlicesThatOverlapWithoutNestingKeepToTheBudget) {
  TraceBuilder builder;
  const TrackId track = builder.add_async_track(builder.text("requests"), {});
  for (int64_t i = 0; i < 100'000; ++i)
    builder.add(Slice{.ts = Timestamp(10 * i), .dur = 995, .track_id = track});
  const Trace trace = std::move(builder).finish();
  const report::Budget budget(0.01);
  const auto model = nlohmann::json::parse(
      report::describe_run(explain::Explanation(trace, {}), "", {}, budget).model);
  EXPECT_EQ(model["series"][0]["count"], 100'000);
  EXPECT_LE(model["layout"]["spans"]["dur"]["length"],
            budget.detailed_events() + budget.summary_spans());
}

}  // namespace
}  // namespace weft::test
