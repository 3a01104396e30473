// What each table, other than those of tasks, becomes in Perfetto.
#include <fmt/core.h>

#include <limits>

#include "export/perfetto_test.h"
#include "support/open_builder.h"

namespace weft::test {
namespace {

using PerfettoRows = PerfettoTest;

TEST_F(PerfettoRows, EmptyTraceImports) {
  convert(Trace());
  EXPECT_EQ(perfetto("select category, ts, dur from slice"), "weft.recording|0|0");
}

TEST_F(PerfettoRows, HostSlicesAloneGetNoOthersBesideThem) {
  Sketch sketch;
  sketch.slice(sketch.main, "only", 10, 3);
  sketch.trace().clocks.add({sketch.text("host counter"), std::nullopt, 40});
  convert(sketch);
  EXPECT_EQ(perfetto("select name, ts, dur from slice"), "only|10|3");
}

TEST_F(PerfettoRows, TimesAreExact) {
  constexpr int64_t kLate = (int64_t{1} << 62) + 1;  // no double holds it
  Sketch sketch;
  sketch.slice(sketch.main, "late", kLate, 3);
  sketch.trace().start = Timestamp(kLate - 2);
  sketch.trace().end = Timestamp(kLate + 7);
  sketch.trace().metadata.add({sketch.text("host"), sketch.text("board")});
  convert(sketch);
  EXPECT_EQ(perfetto("select ts, dur from slice where name = 'late'"), fmt::format("{}|3", kLate));
  EXPECT_EQ(perfetto("select start_ts, end_ts from trace_bounds"),
            fmt::format("{}|{}", kLate - 2, kLate + 7));
}

TEST_F(PerfettoRows, NegativeTimesMoveEverythingAlike) {
  Sketch sketch;
  const TaskId task = sketch.task("early");
  sketch.run(task, sketch.engine("core"), -50, 20);
  sketch.run(task, sketch.engine("core"), 10, 5);
  convert(sketch);
  EXPECT_EQ(perfetto("select ts, dur from slice where name = 'early'"), "0|20\n60|5");
}

TEST_F(PerfettoRows, OddTextStaysAsItIs) {
  Sketch sketch;
  Timestamp ts;
  for (const std::string& text :
       {std::string("a\"b\\c'%s{}"), std::string("two\nlines\t\x1b[0m"), std::string("卷积 🧵"),
        std::string("a,b"), std::string("bad \xff"), std::string(" "), std::string("weft"),
        std::string(), std::string(600'000, 'x')}) {
    const StringId id = sketch.text(text);
    const ArgSetId args = sketch.begin_args();
    sketch.add_arg(sketch.text("value"), id);
    sketch.add_arg(id, int64_t{1});
    sketch.trace().slices.add({.ts = std::exchange(ts, ts + 1),
                               .dur = 1,
                               .name = id,
                               .category = id,
                               .track_id = sketch.main,
                               .incomplete = true,
                               .arg_set_id = args});
    sketch.trace().metadata.add({id, id});
  }
  sketch.trace().slices.add({.ts = ts, .dur = 1, .track_id = sketch.main});
  convert(sketch);
}

TEST_F(PerfettoRows, ArgumentsKeepTheirTypes) {
  Sketch sketch;
  const ArgSetId args = sketch.begin_args();
  sketch.add_arg(sketch.text("least"), std::numeric_limits<int64_t>::min());
  sketch.add_arg(sketch.text("zero"), int64_t{0});
  sketch.add_arg(sketch.text("real"), -0.25);
  sketch.add_arg(sketch.text("text"), sketch.text("7"));
  sketch.trace().slices.at<&Slice::arg_set_id>(sketch.slice(sketch.main, "conv", 1, 2)) = args;
  sketch.trace().instants.add(
      {Timestamp(9), sketch.text("vsync"), sketch.text("io"), sketch.main, args});
  convert(sketch);
}

TEST_F(PerfettoRows, IncompleteSliceKeepsItsDurationAndSaysSo) {
  Sketch sketch;
  sketch.slice(sketch.main, "whole", 0, 2);
  sketch.trace().slices.at<&Slice::incomplete>(sketch.slice(sketch.main, "cut", 5, 9)) = true;
  convert(sketch);
  EXPECT_EQ(perfetto("select name, dur from slice "
                     "where extract_arg(arg_set_id, 'debug.weft.incomplete')"),
            "cut|9");
}

TEST_F(PerfettoRows, FlowsBranchAndJoin) {
  Sketch sketch;
  const TrackId other = sketch.track_of(sketch.add_thread({sketch.process, 12}));
  const SliceId fork = sketch.slice(sketch.main, "fork", 0, 5);
  const SliceId left = sketch.slice(sketch.main, "left", 10, 5);
  const SliceId right = sketch.slice(other, "right", 11, 5);
  const SliceId join = sketch.slice(other, "join", 20, 5);
  for (const Flow flow : {Flow{fork, left}, {fork, right}, {left, join}, {right, join}}) {
    sketch.trace().flows.add(flow);
  }
  convert(sketch);
  EXPECT_EQ(perfetto("select a.name, b.name from flow join slice a on a.id = slice_out "
                     "join slice b on b.id = slice_in order by a.ts, b.ts"),
            "fork|left\nfork|right\nleft|join\nright|join");
}

TEST_F(PerfettoRows, ReusedAndUnknownIdsStayApart) {
  OpenBuilder builder;
  const auto process = [&](MaybeInt pid, const char* name) {
    return builder.trace().processes.add({pid, builder.text(name)});
  };
  Timestamp ts(100);
  const auto thread = [&](ProcessId upid, MaybeInt tid, const char* name) {
    const TrackId track = builder.track_of(builder.add_thread({upid, tid, builder.text(name)}));
    builder.trace().logs.add({.ts = ts -= 1, .track_id = track, .message = builder.text(name)});
  };
  const ProcessId shell = process(10, "shell");
  const ProcessId after_exec = process(10, "after exec");
  const ProcessId later = process(11, "later");
  thread(shell, 10, "a");
  thread(after_exec, 10, "b");
  thread(shell, 11, "c");
  thread(shell, 11, "d");
  thread(later, 11, "e");
  thread(later, 10, "f");
  thread(process({}, "no pid"), {}, "g");
  thread(process(0, "pid 0"), 0, "h");
  thread({}, 12, "i");
  convert(builder);
  EXPECT_EQ(perfetto("select s.name, t.name, tid, p.name, pid from slice s "
                     "join thread_track tt on tt.id = track_id join thread t using (utid) "
                     "join process p using (upid) order by 1"),
            "a|a|10|shell|10\n"
            "b|b|10|after exec|10\n"
            "c|c|11|shell|10\n"
            "d|d|11|shell|10\n"
            "e|e|11|later|11\n"
            "f|f|10|later|11\n"
            "g|g|1000000001|no pid|1000000000\n"
            "h|h|1000000003|pid 0|1000000002\n"
            "i|i|12|[NULL]|1000000004");
}

TEST_F(PerfettoRows, FramesShowTheirStatus) {
  Sketch sketch;
  const StringId camera = sketch.text("camera");
  Table<Frame>& frames = sketch.trace().frames;
  const FrameId first = frames.add({camera, 1, Timestamp(0), 12, 15});
  frames.add({camera, 2, Timestamp(10), 20, 15});
  frames.add({camera, 3, Timestamp(20), 1, 15, FrameStatus::kDropped});
  frames.add({camera, 4, Timestamp(30), {}, 15});
  sketch.trace().frame_scopes.add({Timestamp(2), 5, sketch.main, first});
  sketch.slice(sketch.main, "decode", 2, 5);
  convert(sketch);
  EXPECT_EQ(perfetto("select ifnull(t.name, ''), s.name, ts, dur, depth from slice s join track t "
                     "on t.id = track_id where category != 'weft.recording' order by 1, ts, depth"),
            "|frame 1|2|5|0\n"
            "|decode|2|5|1\n"
            "camera|frame 1|0|12|0\n"
            "camera|missed frame 2|10|20|0\n"
            "camera|dropped frame 3|20|1|0\n"
            "camera|incomplete frame 4|30|0|0\n"
            "camera alerts|missed frame 2|10|0|0\n"
            "camera alerts|dropped frame 3|20|0|0\n"
            "camera alerts|incomplete frame 4|30|0|0");
}

TEST_F(PerfettoRows, CountersBelongToTheirProcess) {
  Sketch sketch;
  const TrackId pool =
      sketch.counter_track(sketch.process, sketch.text("mem"), sketch.text("pool"));
  const TrackId load = sketch.counter_track({}, {}, sketch.text("load"));
  sketch.trace().counters.add({Timestamp(1), pool, int64_t{0}});
  sketch.trace().counters.add({Timestamp(2), load, 0.5});
  sketch.trace().counters.add({Timestamp(3), pool, int64_t{-7}});
  convert(sketch);
  EXPECT_EQ(perfetto("select ts, t.name, cast(value * 10 as int), ifnull(pid, '') from counter "
                     "join track t on t.id = track_id left join process_counter_track p "
                     "on p.id = track_id left join process using (upid) order by ts"),
            "1|pool|0|10\n2|load|5|\n3|pool|-70|10");
}

TEST_F(PerfettoRows, LogsAreMarksOnThreadsAndEngines) {
  Sketch sketch;
  sketch.trace().logs.add(
      {Timestamp(1), sketch.main, sketch.text("app"), LogLevel::kInfo, sketch.text("hi")});
  sketch.trace().logs.add({Timestamp(2), sketch.engine("core"), sketch.text("fw"), LogLevel::kError,
                           sketch.text("hot")});
  convert(sketch);
  EXPECT_EQ(perfetto("select ts, name, extract_arg(arg_set_id, 'debug.weft.source'), "
                     "extract_arg(arg_set_id, 'debug.weft.level') from slice "
                     "where category = 'weft.log' order by ts"),
            "1|hi|app|info\n2|hot|fw|error");
}

TEST_F(PerfettoRows, LossesShowAtTheTopAndOnTheirThread) {
  Sketch sketch;
  sketch.trace().losses.add({{}, Timestamp(5), 10, 1204, LossReason::kBufferFull, sketch.thread});
  sketch.trace().losses.add({.ts = Timestamp(8), .dur = 30, .reason = LossReason::kCut});
  convert(sketch);
  EXPECT_EQ(perfetto("select ifnull(t.name, ''), s.name, ts, dur, "
                     "extract_arg(arg_set_id, 'debug.weft.reason') from slice s join track t "
                     "on t.id = track_id where category glob 'weft.loss*' order by 1, ts"),
            "|lost 1,204 events (thread main)|5|0|buffer_full\n"
            "buffer_full|lost 1,204 events (thread main)|5|10|buffer_full\n"
            "cut|lost events (file)|8|30|cut");
}

TEST_F(PerfettoRows, FactsAreArgumentsOfTheRecording) {
  Sketch sketch;
  sketch.trace().metadata.add({sketch.text("host"), sketch.text("board")});
  sketch.trace().metadata.add({sketch.text("model"), sketch.text("v2"), sketch.process});
  sketch.trace().clocks.add({sketch.text("npu"), 1.5, 40});
  sketch.trace().warnings.emplace_back("the file is cut");
  sketch.count("malformed_event", 3);
  convert(sketch);
  EXPECT_EQ(perfetto("select key, display_value from slice join args using (arg_set_id) "
                     "where category = 'weft.recording' and key glob 'debug.*' order by key"),
            "debug.clock npu.drift_ppm|1.5\n"
            "debug.clock npu.error_ns|40\n"
            "debug.metadata of app 10.model|v2\n"
            "debug.metadata.host|board\n"
            "debug.stats.malformed_event|3\n"
            "debug.warnings.1|the file is cut");
}

}  // namespace
}  // namespace weft::test
