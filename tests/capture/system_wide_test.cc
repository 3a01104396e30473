// `weft record` with no command, and `weft list`.
#include <fmt/core.h>

#include "capture/capture_test.h"

namespace weft::test {
namespace {

class SystemWide : public CaptureTest {
 protected:
  /// `begin OPTION...` starts a capture and waits until it is ready, and `end` completes it.
  std::string script(const std::string& text) const {
    return output_of(
        "export WEFT_SYSTEM=1; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
        "begin() { rm -f told; weft record \"$@\" 2>told & recorder=$!; await 'grep -qs "
        "\"recording the system\" told'; }\n"
        "end() { kill $recorder; wait $recorder; }\n" +
        text);
  }

  /// A dormant program leaves its buffer for the next to remove.
  void expect_only_dormant_buffers_left() const {
    EXPECT_FALSE(contains(output_of("weft recover"), "killed"));
    expect_nothing_left();
  }
};

TEST_F(SystemWide, RecordsProgramsFromBeforeAndAfterItsStart) {
  script(
      "steps mark:unseen touch:ready idle:go frames:3 touch:done idle:stop & await 'test -e "
      "ready'\n"
      "begin; touch go; steps frames:2; WEFT_SYSTEM= steps mark:outside; steps frames:1 signal:9 "
      "|| true\n"
      "await 'test -e done'; end; touch stop; wait");
  EXPECT_EQ(query("select count(*), count(distinct upid), count(distinct track_id) from task join "
                  "task_run on task_id = id"),
            "6,3,1");
  EXPECT_EQ(query("select count(*) from instant"), "0");
  EXPECT_EQ(flaws(), "");
  expect_only_dormant_buffers_left();
}

TEST_F(SystemWide, CapturesRepeatEachWithItsOwnSettings) {
  script(
      "steps touch:ready idle:a frames:3000 mark:x touch:a. idle:b frames:9000 mark:y touch:b. "
      "idle:c frames:9000 touch:c. "
      "idle:d frames:500 touch:d. idle:e frames:9 touch:e. idle:stop recording >last & await 'test "
      "-e ready'\n"
      "capture() { begin -o $1.weft \"${@:2}\"; touch $1; await \"test -e $1.\"; end; }\n"
      "capture a --disable app; capture b --mode ring --buffer 256K --clock system; capture c "
      "--mode fill --buffer 256K\n"
      "touch d; await 'test -e d.'; capture e; touch stop; wait");
  EXPECT_EQ(frames("a.weft"), "0,2999,3000");
  EXPECT_EQ(query("select max(number), count(*) between 1000 and 2000 from frame", "b.weft"),
            "11999,1");
  EXPECT_EQ(query("select min(number), count(*) between 1000 and 2000 from frame", "c.weft"),
            "12000,1");
  EXPECT_EQ(frames("e.weft"), "21500,21508,9");
  EXPECT_EQ(query("select name from instant", "a.weft b.weft"), "y");
  EXPECT_EQ(flaws("a.weft") + flaws("e.weft"), "");
  EXPECT_EQ(query("select count(*) from clock where error_ns > 100000", "e.weft"), "0");
  EXPECT_EQ(read("last"), "0\n");
  expect_only_dormant_buffers_left();
}

TEST_F(SystemWide, ABusyProgramSurvivesCaptureAfterCapture) {
  script(
      "scenario until_stopped >/dev/null & steps until:stop & await 'test -e started'\n"
      "for mode in stream ring fill ring stream; do begin -o $mode.weft --mode $mode --buffer 64K; "
      "sleep 0.3; end; done\n"
      "touch stop; wait");
  for (const char* trace : {"stream.weft", "ring.weft", "fill.weft"}) {
    EXPECT_EQ(query("select distinct name from slice order by 1", trace), "step\nwork") << trace;
    EXPECT_EQ(
        query("select name from stats where name not like '%missing' and name not like 'task_%' "
              "and name != 'begin_without_end'",
              trace),
        "");
  }
}

TEST_F(SystemWide, ADormantBufferTakesLittleMemoryBeforeAndAfter) {
  EXPECT_EQ(script("steps touch:ready until:stop & await 'test -e ready'\n"
                   "size() { du -sm $WEFT_RUNTIME_DIR | cut -f1; }\n"
                   "size; begin --reserve; size; end; size; touch stop; wait"),
            "1\n33\n1");
}

TEST_F(SystemWide, ForkedWorkersDoNotPileUpBuffers) {
  EXPECT_EQ(script("steps workers:50 'shell:ls $WEFT_RUNTIME_DIR/* | wc -l'"), "1");
}

TEST_F(SystemWide, AWildTimeInOneBufferDoesNotStretchTheTrace) {
  // In the first chunk: the high half of `begin_ticks`.
  script(
      "begin --flush-period 1h; steps frames:1 touch:ready idle:stop & await 'test -e ready'\n"
      "printf '\\x7f\\x7f' | dd of=$(ls $WEFT_RUNTIME_DIR/*/$!-*) bs=1 seek=$((720896 + 65536 + "
      "29)) conv=notrunc status=none\n"
      "steps frames:1; touch stop; wait $!; end");
  EXPECT_EQ(query("select count(*), max(ts) - min(ts) < 300e9 from frame"), "2,1");
}

TEST_F(SystemWide, ListShowsProgramsCategoriesAndEvents) {
  EXPECT_TRUE(contains(run("weft list").err, "start one with WEFT_SYSTEM=1"));
  const std::string listed = script(
      "WEFT_BUFFER=1M steps frames:1 log:x touch:ready idle:stop & await 'test -e ready'\n"
      "weft list | sed \"s/$!/PID/\"; weft list --json >json; kill -KILL $!; wait; weft list");
  EXPECT_EQ(listed,
            fmt::format("steps (pid PID, uid {}), dormant, with a buffer of 1.0 MiB\n"
                        "  category dnn: work\n  logs: app\n  streams: camera\n  device npu: core",
                        geteuid()));
  EXPECT_EQ(
      output_of(
          "jq -c '.programs[0] | [.name, .categories.dnn, .devices.npu, .recorder_pid]' json"),
      R"(["steps",["work"],["core"],null])");
  expect_only_dormant_buffers_left();
}

TEST_F(SystemWide, AProgramsBufferIsASizeAsInOptions) {
  for (const std::string size : {"1048576", "1024k", "1 MB", "1MiB "})
    EXPECT_EQ(script("WEFT_BUFFER='" + size + "' steps frames:1 2>&1"), "") << size;
  for (const std::string size : {"64Mbit", "100000x", "1K"})
    EXPECT_TRUE(contains(script("WEFT_BUFFER=" + size + " steps frames:1 2>&1"), "is no size"));
}

TEST_F(SystemWide, ASecondCaptureIsRefused) {
  EXPECT_TRUE(contains(script("begin; weft record -o b.weft 2>&1 || echo $?; end"),
                       "is recording the system already; end that first\n125"));
  EXPECT_EQ(files(), "trace.weft");
}

TEST_F(SystemWide, AUserReachesOnlyTheirOwnProgramsAndRootReachesAll) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  script(
      with_users("for uid in 0 1001 1002; do as $uid steps touch:ready$uid until:stop & await "
                 "\"test -e ready$uid\"; done\n"
                 "as 1001 weft list >listed\n"
                 "as 1001 weft record -o user.weft --duration 0.5s\n"
                 "begin; as 1003 steps frames:1 snapshot rotate stop >asked; sleep 0.2; end; touch "
                 "stop; wait"));
  EXPECT_EQ(output_of("grep -o 'uid [0-9]*' listed"), "uid 1001");
  EXPECT_EQ(query("select count(distinct upid) from task", "user.weft"), "1");
  EXPECT_EQ(query("select count(distinct upid) from task"), "4");
  EXPECT_EQ(read("asked"), "0\n0\n1\n");
  EXPECT_EQ(files(), "trace.weft user.weft");
  expect_only_dormant_buffers_left();
}

TEST_F(SystemWide, BuffersThatAreCutOrScribbledOnHarmNobodyElse) {
  script(
      "begin --flush-period 10ms; folder=$WEFT_RUNTIME_DIR/weft-user-$(id -u)\n"
      "for harm in 'truncate -s 0' 'truncate -s 730000' 'scribble 7' 'scribble 176'; do\n"
      "  scribble() { seq $1 900000 | gzip -1 | dd of=$2 bs=4K seek=$1 conv=notrunc status=none; "
      "}\n"
      "  rm -f ready; steps frames:2000 touch:ready idle:never & await 'test -e ready'; sleep 0.1\n"
      "  kill -STOP $!; $harm $(ls $folder/$!-*); sleep 0.1; kill -KILL $!; wait $! || true\n"
      "done\n"
      "rm ready; steps touch:ready idle:stop mark:sound & await 'test -e ready'\n"
      "echo precious >precious; ln -s $PWD/precious "
      "$folder/1-1.buffer; mkfifo $folder/1-2.buffer\n"
      "mkdir $folder/1-3.buffer; touch stop; wait $!; end");
  EXPECT_EQ(query("select count(*) from instant where name = 'sound'"), "1");
  EXPECT_EQ(read("precious"), "precious\n");
  EXPECT_TRUE(contains(read("told"), "buffers that could not be read"));
}

TEST_F(SystemWide, TriggersWorkForDormantPrograms) {
  script(
      "steps touch:ready idle:go frames:5 miss idle:stop & await 'test -e ready'\n"
      "begin --trigger deadline --after 0; touch go; await 'test -e trace-001.weft'; end; touch "
      "stop; wait");
  EXPECT_EQ(query("select number from frame where status = 'missed'", "trace-001.weft"), "5");
}

}  // namespace
}  // namespace weft::test
