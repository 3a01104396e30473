#include <unistd.h>

#include "support/shell.h"

namespace weft::test {
namespace {

using Traced = ShellTest;

TEST_F(Traced, ItsSchedulerDataNamesTheHogOfAWeftRecording) {
  WEFT_REQUIRE(geteuid() == 0, "Perfetto's daemons need root for ftrace");
  const Outcome fetched = run("perfetto-record");
  WEFT_REQUIRE(fetched.status == 0, "cannot get Perfetto's daemons: " + fetched.err);
  output_of(
      "perfetto-record system.pftrace weft record --sources none -- "
      "noisy-neighbour infer --picture-side 256 --frame-count 200");

  const std::string top_cause = R"( --json | jq -r '[.streams[0].slow[].causes[0]] |
      group_by(.kind) | max_by(map(.excess_ns) | add) | max_by(.excess_ns) | .kind + " " + .culprit')";
  EXPECT_EQ(output_of("weft explain trace.weft" + top_cause).find("noisy"), std::string::npos);
  for (const std::string traces : {"trace.weft system.pftrace", "system.pftrace trace.weft"}) {
    EXPECT_EQ(output_of(std::string("weft explain ").append(traces).append(top_cause)),
              "preempted noisy-neighbour");
    // A thread can end a frame only while it has a CPU.
    EXPECT_EQ(
        query("select count(*) > 100, count(*) - sum(exists(select 1 from thread_state s where "
              "utid = end_utid and state = 'Running' and f.ts + f.dur between s.ts and s.ts + "
              "s.dur)) "
              "from frame f where status in ('ok', 'missed')",
              traces),
        "1,0");
  }

  // Perfetto has no row before a CPU's first switch, and no end for its last.
  const std::string inner =
      " and ts between " + query("select min(ts) || ' and ' || max(ts) from frame");
  EXPECT_EQ(
      query("select count(*), sum(dur) from sched where utid is not null" + inner,
            "system.pftrace"),
      output_of("perfetto-query system.pftrace 'select count(*), sum(dur) from sched join thread "
                "using (utid) where tid != 0" +
                inner + "' | tail -n 1 | tr '\\t' ,"));
}

}  // namespace
}  // namespace weft::test
