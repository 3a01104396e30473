// Each buffer is a frame from its source to its sink, whatever lies between.
#include <fmt/core.h>

#include "gstreamer/gstreamer_test.h"

namespace weft::test {
namespace {

using Following = GStreamerTest;

TEST_F(Following, EachElementHasOneSliceForEachFrame) {
  record(pictures(20) +
         "identity name=one ! ( identity name=inner ) ! queue name=q ! fakesink name=out");
  EXPECT_EQ(frames(), "camera,ok,20");
  for (const char* element : {"camera", "one", "inner", "q", "out"})
    EXPECT_EQ(frames_in(element), "20") << element;
  EXPECT_EQ(query("select count(*) from slice where depth > 0 or incomplete"), "0");
  EXPECT_EQ(query("select count(*) from frame where deadline_ns is not null"), "0");
}

TEST_F(Following, AnElementsTimeLeavesOutThoseAfterIt) {
  record(pictures(9) + "identity name=quick ! identity name=slow sleep-time=20000 ! fakesink");
  EXPECT_EQ(query("select count(*) from slice where name = 'slow' and dur >= 20e6"), "9");
  EXPECT_EQ(query("select count(*) from slice as quick join slice as slow using (frame_id) "
                  "where quick.name = 'quick' and slow.name = 'slow' and slow.dur >= 20e6 "
                  "and quick.ts <= slow.ts and quick.ts + quick.dur > slow.ts"),
            "0");
}

TEST_F(Following, AProbeCountsToTheElementWhosePadItIsOn) {
  record(pictures(25) + "identity name=slow ! identity ! fakesink", "stall-output");
  EXPECT_EQ(query("select name, number from slice join frame on frame.id = frame_id "
                  "where slice.dur >= 300e6 and number = 19"),
            "slow,19");
}

TEST_F(Following, AFrameGoesDownBothBranchesOfATee) {
  record(pictures(20) +
         "tee name=t ! queue ! fakesink name=a  t. ! queue ! jpegenc ! fakesink name=b");
  EXPECT_EQ(frames(), "camera,ok,20");
  EXPECT_EQ(frames_in("a"), "20");
  EXPECT_EQ(frames_in("b"), "20");
}

TEST_F(Following, FramesLeaveAnEncoderInItsOrder) {
  const std::string order = output_of(
      recorded("gst-launch-1.0 -v " + pictures(24, "pattern=black") +
               "x264enc bframes=3 b-adapt=false ! fakesink name=out silent=false") +
      R"( | sed -n 's/.*chain.* pts: 1000:00:0\([0-9.]*\),.*/\1/p' | awk '{ print int($1 * 30 + 0.5) }')");
  EXPECT_TRUE(order.starts_with("0\n4\n")) << order;
  EXPECT_EQ(query("select number from slice join frame on frame.id = frame_id where name = 'out' "
                  "group by number order by min(slice.ts)"),
            order);
  EXPECT_EQ(frames(), "camera,ok,24");
}

TEST_F(Following, MuxersPassOnTheFramesOfEachStream) {
  for (const char* muxer : {"matroskamux", "qtmux", "avimux"}) {
    record(pictures(20) + "jpegenc ! queue ! mux.  audiotestsrc name=sound num-buffers=15 ! " +
           "audio/x-raw,format=S16LE ! queue ! " + muxer +
           " name=mux ! filesink name=out location=file");
    EXPECT_EQ(frames(), "camera,ok,20\nsound,ok,15") << muxer;
    EXPECT_EQ(query("select count(distinct frame_id) from slice where name = 'out'"), "35")
        << muxer;
  }
}

TEST_F(Following, AMixerWorksForAFrameOfEachInput) {
  record(pictures(12) + "compositor name=mix ! fakesink name=out  videotestsrc name=other " +
         "num-buffers=12 ! video/x-raw,width=64,height=48,framerate=30/1 ! mix.");
  EXPECT_EQ(frames(), "camera,ok,12\nother,ok,12");
  EXPECT_EQ(
      query(
          "select count(distinct frame.id) from slice join frame as own on own.id = slice.frame_id "
          "join frame_scope as scope on scope.track_id = slice.track_id "
          "and slice.ts between scope.ts and scope.ts + scope.dur - 1 "
          "join frame on frame.id = scope.frame_id and frame.number = own.number "
          "where name = 'out'"),
      "24");
}

TEST_F(Following, FramesOfAFileBeginWhereTheyAreTakenOutOfIt) {
  record(pictures(20) + "jpegenc ! matroskamux ! filesink location=file");
  for (const char* before : {"", "queue ! "}) {
    EXPECT_EQ(
        record(fmt::format("filesrc location=file ! {}matroskademux name=demux ! multiqueue ! "
                           "jpegdec ! fakesink name=out",
                           before)),
        20);
    EXPECT_EQ(frames(), "demux.video_0,ok,20");
    EXPECT_EQ(frames_in("out"), "20");
  }
  record(pictures(20) + "filesink location=raw");
  record("filesrc location=raw ! rawvideoparse name=parse width=64 height=48 ! fakesink name=out");
  EXPECT_EQ(frames(), "parse,ok,20");
}

TEST_F(Following, PacketsCarryTheirFrame) {
  record(pictures(10) + "rtpvrawpay mtu=400 ! queue ! rtpvrawdepay ! fakesink name=out");
  EXPECT_EQ(frames(), "camera,ok,10");
  EXPECT_EQ(frames_in("out"), "10");
}

TEST_F(Following, EachBufferOfAListIsAFrame) {
  record("appsrc name=to format=time ! queue ! identity ! fakesink name=out", "lists");
  EXPECT_EQ(frames(), "to,ok,20");
  EXPECT_EQ(frames_in("out"), "20");
}

TEST_F(Following, ASinkThatPullsHasFramesToo) {
  record(
      "fakesrc name=source num-buffers=7 can-activate-pull=true can-activate-push=false ! "
      "fakesink can-activate-pull=true");
  EXPECT_EQ(frames(), "source,ok,7");
}

TEST_F(Following, FramesGoOnFromAnAppsinkToAnAppsrc) {
  record(pictures(15) + "appsink name=from sync=false async=false  appsrc name=to format=time ! " +
             "fakesink name=out async=false",
         "forward");
  EXPECT_EQ(frames(), "camera,ok,15");
  EXPECT_EQ(query("select count(distinct frame_id) from slice where name = 'out'"), "15");
}

TEST_F(Following, ABufferThatTheProgramMakesFromASampleCarriesItsFrame) {
  record(pictures(15) + "appsink name=from sync=false async=false  appsrc name=to ! " +
             "fakesink name=out async=false",
         "forward-new");
  EXPECT_EQ(frames(), "camera,ok,15");
}

TEST_F(Following, OpenClWorkBelongsToTheFrame) {
  record(pictures(10) + "queue ! identity name=filter ! fakesink", "opencl");
  EXPECT_EQ(query("select group_concat(number, '') from (select number from task "
                  "join frame on frame.id = frame_id order by submit_ts)"),
            "0123456789");
}

TEST_F(Following, SeeksAndPausesLeaveNoDropAndNoOpenFrame) {
  for (const char* sync : {"true", "false"}) {
    record(pictures(-1) + "queue ! videorate ! x264enc tune=zerolatency ! queue ! " +
               "fakesink name=out sync=" + sync,
           "seek");
    EXPECT_EQ(query("select distinct replace(status, 'missed', 'ok') from frame"), "ok") << sync;
  }
}

TEST_F(Following, AStreamKeepsItsNameOverARestartAndANamesakeGetsAnother) {
  record(pictures(3) + "fakesink", "again");
  EXPECT_EQ(frames(), "camera,ok,6");
  record("( " + pictures(3) + "fakesink )  ( " + pictures(3) + "fakesink )");
  EXPECT_EQ(frames(), "camera,ok,3\ncamera #2,ok,3");
}

using Drops = GStreamerTest;

TEST_F(Drops, ALeakyQueueDropsWhatDoesNotComeOut) {
  for (const auto& [leak, survivor] : {std::pair{"downstream", 29}, {"upstream", 0}}) {
    const int received = record(
        pictures(30) + "queue name=queue max-size-buffers=3 leaky=" + leak + " ! fakesink name=out",
        "overflow");
    ASSERT_LE(received, 4);
    EXPECT_EQ(frames(), fmt::format("camera,dropped,{}\ncamera,ok,{}", 30 - received, received));
    EXPECT_EQ(query(fmt::format("select status from frame where number = {}", survivor)), "ok");
    EXPECT_EQ(query("select count(*) from slice join frame on frame.id = frame_id "
                    "where name = 'out' and status = 'dropped'"),
              "0");
    EXPECT_EQ(query("select max(value) from counter"), "3");
  }
}

TEST_F(Drops, ASinkDropsWhatIsLateWithOrWithoutQos) {
  for (const char* qos : {"true", "false"}) {
    const std::string shown =
        output_of(recorded("gst-launch-1.0 -v " + pictures(8) + "identity sleep-time=80000 ! " +
                           "fakesink sync=true max-lateness=1000000 silent=false qos=" + qos) +
                  " | grep -c 'last-message = chain'");
    EXPECT_NE(shown, "8");
    EXPECT_EQ(query("select count(*) from frame where status in ('ok', 'missed')"), shown) << qos;
    EXPECT_EQ(query("select count(*) from frame where status = 'incomplete'"), "0");
  }
}

TEST_F(Drops, VideorateDropsWhatItLeavesOutUnlessAnotherBranchHasIt) {
  const std::string thin = "videorate ! video/x-raw,framerate=10/1 ! fakesink name=out";
  record(pictures(30) + thin);
  EXPECT_EQ(
      query("select group_concat(number, ' ') from frame where status = 'ok' and number < 26"),
      "0 3 6 9 12 15 18 21 24");
  record(pictures(30) + "tee name=t ! queue ! fakesink  t. ! queue ! " + thin);
  EXPECT_EQ(frames(), "camera,ok,30");
  record(pictures(10) + "videorate ! video/x-raw,framerate=90/1 ! fakesink");
  EXPECT_EQ(frames(), "camera,ok,10");
}

TEST_F(Drops, AnAppsinkDropsWhatIsNotPulled) {
  EXPECT_EQ(
      record(pictures(12) + "appsink name=from sync=false drop=true max-buffers=2", "pull-at-end"),
      2);
  EXPECT_EQ(frames(), "camera,dropped,10\ncamera,ok,2");
  EXPECT_EQ(query("select min(number) from frame where status = 'ok'"), "10");
}

using Deadlines = GStreamerTest;

TEST_F(Deadlines, ALiveSourceGivesItsPeriod) {
  record(pictures(5, "is-live=true") + "videoconvert ! queue ! fakesink");
  EXPECT_EQ(query("select distinct deadline_ns from frame"), "33333333");
}

TEST_F(Deadlines, AFrameEndsAsItsSinkBeginsToWaitAndIsDueWhenThatEnds) {
  record(pictures(3) + "fakesink sync=true ts-offset=400000000");
  EXPECT_EQ(
      query("select count(*) from slice where name = 'wait for the clock' and frame_id is null"),
      "4");  // also for the end of the stream
  EXPECT_EQ(
      query(
          "select deadline_ns >= 400e6, frame.ts + frame.dur < (select min(ts) + 100000 from slice "
          "where name = 'wait for the clock') from frame where number = 0"),
      "1,1");
}

}  // namespace
}  // namespace weft::test
