// What explain says of real pipelines. The faults are so large that scheduling cannot hide them.
#include "gstreamer/gstreamer_test.h"

namespace weft::test {
namespace {

class ExplainedPipeline : public GStreamerTest {
 protected:
  std::string text() const { return output_of("weft explain trace.weft"); }
  std::string json(const std::string& filter, const std::string& options = "") const {
    return output_of("weft explain --json trace.weft " + options + " | jq -r '" + filter + "'");
  }
};

TEST_F(ExplainedPipeline, ASlowElementIsTheCause) {
  record(pictures(22, "is-live=true") + "queue ! identity name=slow ! fakesink", "stall");
  EXPECT_EQ(json(".streams[0].slow[] | select(.frame == 19) | .causes[] | "
                 "select(.culprit == \"slow\" and .ns >= 300e6) | .culprit"),
            "slow");
}

TEST_F(ExplainedPipeline, ASlowSinkIsTheCauseAndItsWaitIsNot) {
  record(pictures(22) + "fakesink name=slow sync=true signal-handoffs=true", "stall-render");
  EXPECT_EQ(query("select status from frame where number = 19"), "missed");
  EXPECT_EQ(json(".streams[0].slow[] | select(.frame == 19) | .causes[] | "
                 "select(.culprit == \"slow\" and .ns >= 300e6) | .culprit"),
            "slow");
  EXPECT_EQ(json("[.streams[0].slow[].causes[] | "
                 "select(.culprit == \"wait for the clock\" and .excess_ns > 0)] | length"),
            "0");
  EXPECT_FALSE(contains(text(), "if wait for the clock"));
}

TEST_F(ExplainedPipeline, OneWithNoDeadlineGetsTheRecorders) {
  output_of(plain("weft record --deadline 290ms --trigger deadline -- gstreamer_scenario stall '" +
                  pictures(22, "is-live=true") + "identity name=slow ! fakesink sync=false'"));
  EXPECT_EQ(query("select deadline_ns, status from frame where number = 19", "trace-001.weft"),
            "290000000,missed");
}

TEST_F(ExplainedPipeline, AFullQueueIsNamed) {
  record(pictures(10, "is-live=true") +
         "queue name=fifo max-size-buffers=2 ! identity sleep-time=120000 ! fakesink");
  EXPECT_TRUE(contains(text(), "\nQueue fifo was full, and held up "));
}

TEST_F(ExplainedPipeline, AQueueIsNoStage) {
  record(pictures(12) +
         "queue name=first max-size-buffers=2 ! "
         "queue name=second max-size-buffers=2 ! fakesink sync=true");
  EXPECT_EQ(json(".streams[0].throughput.resources | length > 2 and "
                 "all(.name != \"first\" and .name != \"second\")"),
            "true");
}

TEST_F(ExplainedPipeline, AMuxerThatWaitsForTheNextFrameIsNoBottleneck) {
  record(pictures(30, "is-live=true") + "jpegenc ! queue ! qtmux ! filesink location=out.mov");
  EXPECT_EQ(json(".streams[0].throughput.limit"), "source");
}

TEST_F(ExplainedPipeline, DropsHaveTheirElementAndTheirCause) {
  record(pictures(24, "is-live=true") +
         "queue name=fifo max-size-buffers=1 leaky=downstream ! "
         "identity name=slow sleep-time=200000 ! fakesink");
  EXPECT_TRUE(contains(text(), "\nQueue fifo was full, and dropped "));
  EXPECT_EQ(json("any(.streams[0].drops[]; .causes[0].culprit == \"slow\")"), "true");
}

TEST_F(ExplainedPipeline, WhatIsLeftOutByDesignNeedsNoCause) {
  record(pictures(6) + "identity name=closed drop-probability=1 ! fakesink async=false");
  EXPECT_TRUE(contains(text(), "\nclosed left out 6 frames by design: 0-5."));
  EXPECT_EQ(json(".streams[0].drops | length"), "0");
}

}  // namespace
}  // namespace weft::test
