// The reference accelerator, under QEMU.
#include "device/device_test.h"

namespace weft::test {
namespace {

class Npu : public DeviceTest {
 protected:
  /// On a busy host, the clock's error can be more than a task waits.
  std::string flaws_but_moves() const {
    return query(
        "select reason from loss union all select name from stats where name not like "
        "'task_run_moved%'");
  }

  /// "KIND,CULPRIT" of the first cause of that frame. On a fast host, it may well meet its
  /// deadline.
  std::string first_cause(const std::string& frame) const {
    return output_of("weft explain trace.weft --json --frame " + frame +
                     " | jq -r '.streams[0].slow[0].causes[0] | .kind + \",\" + .culprit'");
  }
};

// The slow frames need both cores at once, however little CPU the host has to spare.
TEST_F(Npu, ATaskIsFollowedFromTheHostToItsOperatorsAndBack) {
  EXPECT_EQ(play("start_npu npu0\n"
                 "weft record --device npu0 -- bash -c 'for i in 1 2 3; do npu-app --frames 20 "
                 "--period-ms 0 --slow-frame 10 npu0 & done; wait' | uniq -c | xargs -0\n"
                 "weft convert trace.weft -o trace.pftrace"),
            "      3 20 frames, each with the host's result\n");
  EXPECT_EQ(flaws_but_moves(), "");
  EXPECT_EQ(query("select count(*), count(distinct upid), count(distinct engine) from task t join "
                  "task_run on task_id = t.id where submit_ts < start_ts and finish_ts < done_ts"),
            "60,3,2");
  EXPECT_EQ(
      query("select name from slice where task_id = 0 and frame_id = (select frame_id from task "
            "where id = 0)"),
      "NNC_DISPATCH\nNNC_PRE_ACTIVATE\nNNC_ACTIVATE\nconv2d\nrelu\nmaxpool\ndense\nNNC_DEACTIVATE");

  const auto in_perfetto = [&](const std::string& sql) {
    return output_of("perfetto-query trace.pftrace \"" + sql + "\" | tail -n +2");
  };
  WEFT_REQUIRE(run("perfetto-query trace.pftrace 'select 1'").status == 0, "no trace processor");
  EXPECT_EQ(in_perfetto("select count(*) from stats where severity != 'info' and value > 0"), "0");
  EXPECT_EQ(
      in_perfetto("select count(*) from slice op join slice run on run.id = op.parent_id join "
                  "flow a on a.slice_in = run.id join flow b on b.slice_out = run.id where op.name "
                  "= 'conv2d' and run.name = 'classify'"),
      "60");
}

TEST_F(Npu, AWrappingDriftingTimerIsFitted) {
  for (const std::string ppm : {"100", "-100"}) {
    play("start_npu npu0 --timer-bits 32 --timer-hz 1e9 --wrap-after 2 --drift-ppm " + ppm +
         "\nweft record --device npu0 -- npu-app --frames 400 npu0; rm npu0.log");
    EXPECT_EQ(flaws_but_moves(), "");
    // The error depends on how busy the host is, so its target is in ./dev bench. Over these 8 s,
    // an error of 4 us allows 1 ppm.
    EXPECT_EQ(
        query("select abs(drift_ppm - " + ppm +
              ") < max(2, error_ns / 4000.0), error_ns < 1000000 from clock where name = 'npu0'"),
        "1,1")
        << query("select * from clock");
    EXPECT_EQ(query("select count(*) from task where submit_ts < start_ts and finish_ts < done_ts"),
              "400");
  }
}

TEST_F(Npu, ExplainNamesASlowOperator) {
  play("start_npu npu0; weft record --device npu0 -- npu-app --frames 40 --slow-frame 25 npu0");
  EXPECT_EQ(first_cause("25"), "device,maxpool");
}

TEST_F(Npu, ExplainNamesAnotherProcesssTaskAheadInTheQueue) {
  play(
      "start_npu npu0; cp $(which npu-app) trainer\n"
      "weft record --device npu0 -- bash -ec 'npu-app --frames 60 --core 0 npu0 & sleep 0.5; "
      "./trainer --batch 400 --core 0 npu0; wait $!'");
  const std::string frame = query("select number from frame order by dur desc limit 1");
  EXPECT_EQ(first_cause(frame), "queue,batch (trainer)");
}

TEST_F(Npu, AResetKeepsWhatCameBefore) {
  play("start_npu npu0; weft record --device npu0 -- npu-app --frames 30 --reset-frame 15 npu0");
  EXPECT_EQ(query("select count(*) from slice where name = 'dense'"), "29");
  EXPECT_EQ(query("select f.number, f.status from slice join frame f on f.id = frame_id where name "
                  "= 'fault'"),
            "15,dropped");
  EXPECT_EQ(query("select message from log where level in ('fatal', 'error')"),
            "fault in layer 2\nthe task in slot 0 was lost in a reset");
  EXPECT_EQ(query("select count(*) from task where finish_ts < done_ts and submit_ts < start_ts"),
            "29");
}

TEST_F(Npu, TheMemoryOfADeadOneOpens) {
  play(
      "start_npu npu0; npu-app --frames 9 --hang-frame 8 npu0 &\n"
      "await 'weft query npu0 -e \"select message from log\" | grep -q fault'\n"
      "pkill -KILL -P $(jobs -p | head -1); await 'grep -q \"QEMU has ended\" npu0.log'");
  EXPECT_EQ(
      query("select count(*), (select name from slice where incomplete), t.name from slice s join "
            "task t on t.id = task_id where s.name = 'conv2d'",
            "npu0"),
      "9,fault,classify");
}

TEST_F(Npu, ItReplacesNoFileOfTheUsers) {
  write("notes", "mine");
  EXPECT_TRUE(contains(run("npu notes").err, "is not an accelerator's memory"));
  EXPECT_EQ(read("notes"), "mine");
}

}  // namespace
}  // namespace weft::test
