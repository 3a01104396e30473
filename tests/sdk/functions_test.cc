// The API as a language binding uses it.
#include "support/shell.h"

namespace weft::test {
namespace {

using Functions = ShellTest;
using Spans = ShellTest;

TEST_F(Functions, DoWhatTheMacrosDoLinkedOrLookedUp) {
  for (const std::string program : {"binding", "linked_binding"}) {
    output_of("weft record -- " + program + " events");
    const std::string args =
        "group_concat(key || '=' || coalesce(int_value, real_value, string_value), ' ')";
    EXPECT_EQ(query("select s.category, s.name, kind, " + args +
                    " from slice s join args using (arg_set_id) join track on track.id = track_id "
                    "group by s.id"),
              "dnn,infer,thread,rows=-224 scale=0.5 as=nhwc\ndnn,infer,thread,cols=-224 scale=0.5\n"
              "npu,dma,engine,scale=0.5\ndnn,told,thread,cols=-224");
    EXPECT_EQ(query("select dur from slice where name != 'infer'"), "300\n700");
    EXPECT_EQ(query("select name, " + args + " from instant join args using (arg_set_id)"),
              "vsync,cols=-224");
    EXPECT_EQ(query("select name, " + args + " from task join args using (arg_set_id)"),
              "conv,as=nhwc");
    EXPECT_EQ(query("select name, value from counter join track on id = track_id"),
              "bytes,4096\nshare,0.25");
    EXPECT_EQ(query("select source, level, message from log"), "app,warning,100%s %n");
    EXPECT_EQ(query("select count(*) from flow"), "1");
    EXPECT_EQ(query("select * from stats"), "");
  }
}

TEST_F(Functions, DoNothingOutsideACaptureOrWhenCompiledAway) {
  output_of(
      "cc -std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -DWEFT_DISABLE "
      "-pthread -I " WEFT_SOURCE_DIR "/include " WEFT_SOURCE_DIR
      "/tests/programs/binding.c -o plain");
  for (const std::string program : {"binding", "weft record -o t.weft -- ./plain"}) {
    EXPECT_EQ(output_of("for name in events odd_arguments spans forks gates; do " + program +
                        " $name; done"),
              "0000 0000 0000 ");
  }
  EXPECT_EQ(output_of("ls"), "plain\nt.weft");
  EXPECT_EQ(query("select count(*) from slice", "t.weft"), "0");
}

TEST_F(Functions, MarkWhatTheyCutAndTakeAnyValues) {
  output_of("weft record --disable off -- binding odd_arguments");
  const std::string args = " from slice join args using (arg_set_id) ";
  EXPECT_EQ(query("select name, count(*), sum(int_value), max(length(key)), sum(key like '%...')" +
                  args + "where category = 't' group by 1"),
            "sixteen,16,120,63,16\ntwenty,16,110,63,15");
  EXPECT_EQ(query("select int_value" + args + "where key = 'args_left_out'"), "5");
  EXPECT_EQ(query("select count(*), sum(string_value like 'x%...'), sum(int_value), incomplete" +
                  args + "where name like 'x%...'"),
            "16,15,15,0");
  EXPECT_EQ(query("select level, length(message) from log"), "fatal,1023");
  EXPECT_EQ(query("select name, key, string_value from instant left join args using (arg_set_id)"),
            "(null),(null),(null)\nno list,,");
  EXPECT_EQ(query("select * from stats"), "");
}

TEST_F(Functions, FollowTheGatesAndTellOfThem) {
  const std::string rounds =
      "select name, group_concat(int_value, ' ') from slice join args using (arg_set_id) group by "
      "1";
  EXPECT_EQ(output_of("weft record -- binding gates"), "1101 0000 1101 ");
  EXPECT_EQ(query(rounds), "a,0 2\nb,0 2");
  EXPECT_EQ(output_of("weft record --disable graph:a --log-level debug -- binding gates"),
            "0111 0000 0111 ");
  EXPECT_EQ(query(rounds), "b,0 2");
  // Asking is no event, and the answer must not keep a binding from the one that is awaited.
  EXPECT_EQ(output_of("weft record --start-on event:a:3 -- binding gates"), "1100 1100 1100 ");
  EXPECT_EQ(query(rounds), "a,2\nb,2");
}

TEST_F(Functions, KeepKeysBeyondTheCatalogue) {
  output_of("weft record -- binding many_keys");
  EXPECT_EQ(query("select count(*), sum(key = 'key ' || int_value), max(incomplete) from slice "
                  "join args using (arg_set_id) where name = 'keyed'"),
            "20000,20000,0");
  EXPECT_EQ(query("select * from stats"), "");
}

constexpr const char* kSpans =
    "select name, int_value, incomplete from slice left join args using (arg_set_id)";

TEST_F(Spans, EndOnAnyThreadOrNeverAndDoNotNest) {
  output_of("weft record -- binding spans");
  output_of("for format in txt pftrace; do weft convert trace.weft -o trace.$format; done");
  for (const char* file : {"trace.weft", "trace.txt", "trace.pftrace"}) {
    EXPECT_EQ(query("select s.name, depth, incomplete, kind, iif(kind = 'async', t.name, null), "
                    "track_id = (select track_id from slice where name = 'first') "
                    "from slice s join track t on t.id = track_id",
                    file),
              "first,0,0,async,net,1\nscope,0,0,thread,,0\nsecond,0,0,async,net,0\n"
              "endless,0,1,async,net,1")
        << file;
  }
  EXPECT_EQ(query("select name, ts + dur >= (select ts from instant) from slice order by ts + dur"),
            "scope,0\nfirst,0\nsecond,0\nendless,1");
  EXPECT_EQ(query("select * from stats"), "begin_without_end,1");
}

TEST_F(Spans, CrossAForkAndTheFirstEndCounts) {
  output_of("weft record -- binding forks");
  EXPECT_EQ(query(kSpans), "shared,1,0\nhanded,2,0\nchild,3,1\nparent,4,0");
  EXPECT_EQ(query("select s.name, upid = min(upid) over (), ts + dur < (select ts from slice "
                  "where name = 'child') from slice s join track t on t.id = track_id order by ts"),
            "shared,1,1\nhanded,1,1\nchild,0,0\nparent,1,0");
  EXPECT_EQ(query("select * from stats"), "begin_without_end,1\nend_without_begin,1");
}

TEST_F(Spans, CrossProgramsAndNeverTakeAnotherName) {
  output_of("weft record -- sh -c 'binding hand_out | binding take_over'");
  EXPECT_EQ(query(kSpans), "foreign,1,0");
  output_of(
      "weft record -o first.weft -- binding hand_out >handle\n"
      "weft record -- binding take_over <handle");
  EXPECT_EQ(query(kSpans), "span,,0");
  EXPECT_EQ(query("select * from stats"), "name_missing,1\nscope_begin_missing,1");
}

TEST_F(Spans, OutlastARingAndClaimNoTimeThatWasOverwritten) {
  output_of("weft record --mode ring --buffer 512K -- binding flood");
  EXPECT_EQ(query(kSpans), "end gone,2,1\nbegin gone,,0");
  EXPECT_EQ(query("select dur from slice where name = 'end gone'"), "0");
  EXPECT_EQ(query("select ts < (select min(ts) from instant), ts + dur > (select max(ts) from "
                  "instant) from slice where name = 'begin gone'"),
            "1,1");
}

TEST_F(Spans, ThatEndedBeforeAWindowAreNotInIt) {
  output_of("weft record -- binding flood");
  const std::string from =
      query("select ts - origin_ts from instant, trace_bounds order by ts limit 1 offset 90000");
  EXPECT_EQ(query("select name, incomplete from slice", "trace.weft --from " + from + "ns"),
            "begin gone,0");
}

TEST_F(Spans, CrossParts) {
  output_of("weft record -o t.weft -- binding parts");
  EXPECT_EQ(query(kSpans, "t-001.weft"), "long,1,1");
  EXPECT_EQ(query(kSpans, "t.weft"), "long,,0");
  EXPECT_EQ(query(kSpans, "t*.weft"), "long,1,0");
  EXPECT_EQ(query("select * from stats", "t*.weft"), "");
}

}  // namespace
}  // namespace weft::test
