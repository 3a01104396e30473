// `weft explain --what-if`, and the advice that comes unasked.
#include <fcntl.h>
#include <gtest/gtest.h>

#include "analysis/explain/replay/change.h"
#include "base/error.h"
#include "base/file.h"
#include "explain/sketch.h"
#include "export/text/writer.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class WhatIfCommand : public ShellTest {
 protected:
  /// "draw it" takes the most time, beside the path. A hog makes every tenth frame late.
  void record(int frames = 100, Us deadline = 12'000, const char* last_step = "track") {
    Sketch sketch;
    Actor& main = sketch.actor("main", 0);
    Actor& painter = sketch.actor("painter", 1);
    const Actor& hog = sketch.actor("log rotate", 0, "logrotate");
    for (int n = 0; n < frames; ++n) {
      const FrameId frame = main.until(n * 20'000).begin(n, n * 20'000, deadline);
      main.work_for(frame, [&] {
        main.run("resize<k=3>", 2000);
        painter.until(main.now, &main).work_for(frame, "draw it", 5000);
        if (n % 10 == 5) main.wait_for_cpu(4000, &hog);
        main.run("detect", 4000).run(last_step, 3000);
      });
      main.end(frame);
    }
    text::write_trace(sketch.finish(), File::open(path("trace.txt"), O_WRONLY | O_CREAT));
  }

  std::string last_paragraph(const std::string& options) {
    const std::string text = output_of("weft explain trace.txt " + options);
    return text.substr(text.rfind("\n\n") + 2);
  }
  std::string jq(const std::string& options, const std::string& filter) {
    return output_of("weft explain trace.txt --json " + options + " | jq -c '.streams[0] | " +
                     filter + "'");
  }
};

TEST_F(WhatIfCommand, GivesTheNewFiguresAndTheNextLimit) {
  record();
  EXPECT_EQ(last_paragraph("--what-if 'resize<k=3>=50%' --what-if 'log rotate=0'"),
            R"(If resize<k=3> were twice as fast, and log rotate took no time:
  camera  recorded  predicted
  median   9.00 ms    8.00 ms   -11%
  p99      13.0 ms    8.00 ms   -38%
  missed        10          0  -100%
  rate    50.0 fps   50.0 fps
  The source would set the pace; the next bottleneck is stage detect (1 thread), in use 40% of the time.)");
  EXPECT_EQ(jq("--what-if 'det*=2'",
               "[.what_if | .typical_ns, .p99_ns, .missed, .rate_hz, .limit], .advice"),
            "[13000000,17000000,100,50,\"source\"]\nnull");
  EXPECT_EQ(jq("--what-if logrotate=0", ".what_if.missed"), "0");
}

TEST_F(WhatIfCommand, EndsWithWhatWouldGainMost) {
  record();
  EXPECT_EQ(last_paragraph(""), R"(What would gain most for camera:
  0 missed, not 10  without log rotate            --what-if 'log rotate=0'
  0 missed, not 10  if detect were twice as fast  --what-if detect=0.5
  0 missed, not 10  if track were twice as fast   --what-if track=0.5
Speeding up draw it, which takes the most time, would gain nothing.)");
  EXPECT_EQ(jq("--deadline 0",
               "[.what_if, (.advice | .goal, .frames, .best[0].typical_ns, "
               ".best[0].changes[0].name, .in_vain.changes[0].name)]"),
            "[null,\"typical_ns\",null,7000000,\"detect\",\"draw it\"]");
}

TEST_F(WhatIfCommand, NeverAdvisesToSpeedUpWeft) {
  record(100, 12'000, "weft profiling");
  EXPECT_EQ(jq("", "[.advice.best[].changes[].name] | [index(\"detect\", \"weft profiling\")]"),
            "[1,null]");
}

TEST_F(WhatIfCommand, AdvisesOnAPartOfALongTraceAndPredictsAll) {
  record(5000);
  EXPECT_EQ(jq("", ".advice | [.frames[1] - .frames[0] < 2500, .best[0].missed]"), "[true,0]");
  EXPECT_EQ(jq("--what-if detect=1", ".what_if.missed"), "500");
}

TEST_F(WhatIfCommand, ListsNearNames) {
  record();
  const Outcome slip = run("weft explain trace.txt --what-if detcet=0.5");
  EXPECT_EQ(slip.status, 1);
  EXPECT_EQ(slip.out, "");
  EXPECT_EQ(slip.err,
            "weft: no slice, task, operator, thread or function is named \"detcet\"; did you mean "
            "\"detect\"?\n");
  EXPECT_TRUE(
      run("weft explain trace.txt --what-if zzz=0.5")
          .err.ends_with("the longest are \"draw it\", \"detect\", \"track\", \"resize<k=3>\"\n"));
  EXPECT_EQ(run("weft explain trace.txt --what-if detect=fast").status, 2);
}

TEST(WhatIfFactor, IsReadAsPeopleWriteIt) {
  for (const char* text :
       {"a=0.5", "a=.5", "a=0,5", "a=0,500", "a= 0.5 ", "a=50%", "a=50 %", "a=5e-1"})
    EXPECT_EQ(explain::replay::parse_change(text).factor, 0.5) << text;
  for (const char* text : {"a", "=2", "a=", "a=2x", "a=x2", "a=-1", "a=-0", "a=+50%", "a=nan",
                           "a=inf", "a=1e9", "a=1e999", "a=1,000", "a=5ms", "a=0.5,b"}) {
    EXPECT_THROW(explain::replay::parse_change(text), UsageError) << text;
  }
}

}  // namespace
}  // namespace weft::test
