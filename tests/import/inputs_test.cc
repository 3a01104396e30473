// What holds for the files of every format: compression, and the naming of what cannot be read.
#include <fmt/core.h>

#include "support/shell.h"

namespace weft::test {
namespace {

class Inputs : public ShellTest {
 protected:
  Inputs() {
    output_of(
        R"sh(seq 0 19999 | jq -c '{ph: "X", name: "op\(. % 7)", pid: 1, tid: 1, ts: (. * 10), dur: 5}' |
                 sed '1s/^/[/; $!s/$/,/; $s/$/]/' >t.json)sh");
  }

  std::string error_for(const std::string& script) const {
    const Outcome outcome = run(script + " >x && weft summary x");
    EXPECT_EQ(outcome.status, 1) << script;
    return outcome.err;
  }
};

TEST_F(Inputs, EveryKindOfFileMayBeCompressed) {
  output_of(
      "weft record -- tour && weft convert trace.weft -o t.txt && "
      "weft convert trace.weft -o t.pftrace");
  const std::string sql = "select count(*), sum(dur) from slice";
  for (const std::string name : {"trace.weft", "t.txt", "t.pftrace", "t.json"}) {
    const std::string expected = query(sql, name);
    EXPECT_NE(expected, "0,");
    for (const char* pack :
         {"gzip <$f", "zstd <$f", "cat $f | zstd --long=28", "pzstd <$f",
          "gzip <$f; head -c 500 /dev/zero", "head -c 300 $f | gzip; tail -c +301 $f | gzip",
          "head -c 300 $f | zstd; tail -c +301 $f | zstd"}) {
      output_of(fmt::format("f={}; {{ {}; }} >packed", name, pack));
      EXPECT_EQ(query(sql, "packed"), expected) << name << ": " << pack;
    }
  }
}

TEST_F(Inputs, ACutArchiveKeepsWhatCameBefore) {
  for (const char* tool : {"gzip", "zstd"}) {
    const Outcome outcome = run(fmt::format(
        "{} <t.json >whole && head -c $(($(stat -c %s whole) * 2 / 3)) whole >cut && weft query "
        "cut "
        "--csv -e \"select count(*) between 5000 and 19999, "
        "(select value from stats where name = 'compression_broken') from slice\" | tail -n 1",
        tool));
    EXPECT_EQ(outcome.out, "1,1\n") << tool;
    EXPECT_TRUE(contains(outcome.err, "cut: at byte "));
    EXPECT_TRUE(contains(outcome.err, "the compressed data is cut short or damaged"));
  }
}

TEST_F(Inputs, WhatExpandsWithoutEndIsRefused) {
  // 8 GiB of spaces.
  EXPECT_TRUE(
      contains(error_for("head -c 64M /dev/zero | tr '\\0' ' ' | zstd >spaces; "
                         "{ head -n 5 t.json | zstd; for _ in {1..128}; do cat spaces; done; }"),
               "x decompresses beyond the limit of 256.0 MiB plus 500 times its size"));
}

TEST_F(Inputs, FormatsThatAreNotReadAreNamed) {
  for (const auto& [script, message] : {
           std::pair{"xz <t.json", "x is compressed with xz; unpack it first"},
           {"tar cz t.json", "x is a tar archive; unpack it first"},
           {"gzip <t.json | gzip", "x is compressed twice"},
           {"gzip </dev/null", "x is empty once decompressed"},
           {"gzip <t.json | head -c 12", "cut short or damaged at its start"},
           {"cat /bin/true", "x is a program"},
           {"printf 'PERFILE2h\\0\\0'", "x is a recording of Linux perf, which Weft does not read"},
           {"printf '# tracer: nop\\n#\\n'", "x is ftrace or systrace text"},
           {"printf '$timescale\\n1 us\\n$end\\n'", "x is a VCD waveform"},
           {"echo '{\"name\": \"app\", \"version\": 2}'",
            "x looks like JSON, but not like a trace"},
           {"iconv -t utf-16le <t.json", "x looks like UTF-16 with no byte order mark"},
           {"printf '\\n\\r\\10\\1\\22\\t/host:CPU'", "x is an XPlane profile"},
           {"sed '1i // from the board' t.json", "x has other text before its JSON"},
           {"sed '1i // from /host:CPU' t.json", "x has other text before its JSON"},
           {"seq 1000", "its format is unknown; Weft reads its own files, TIOVX, Perfetto"},
       }) {
    EXPECT_TRUE(contains(error_for(script), message));
  }
}

TEST_F(Inputs, TheAgentSaysThatItReadsOnlyWeftsFiles) {
  EXPECT_TRUE(contains(run("weft-agent convert t.json -o t.pftrace").err,
                       "weft, but not its agent, reads other tracers' files"));
}

TEST_F(Inputs, ConvertKeepsItsInput) {
  output_of("weft convert t.json -o t.pftrace && cp t.pftrace before");
  const Outcome outcome = run("weft convert t.pftrace --to 1us -o ./t.pftrace");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "would replace the trace that is read"));
  EXPECT_EQ(read("t.pftrace"), read("before"));
}

TEST_F(Inputs, AnEventWhoseKeysAreTooManyCostsOnlyItself) {
  output_of(
      R"sh(jq -nc '[{ph: "i", ts: 1, args: {("k" * 4000): [range(3000)]}}, {ph: "i", ts: 2}]' >keys)sh");
  EXPECT_EQ(query("select ts from instant", "keys"), "2000");
  EXPECT_TRUE(contains(run("weft summary keys").err, "their keys take over 8 MiB"));
}

TEST_F(Inputs, AStrayEndLeavesASoundSliceWhole) {
  write(
      "stray",
      R"([{"ph":"B","name":"a","ts":0},{"ph":"E","name":"stray","ts":5},{"ph":"E","name":"a","ts":90},
                     {"ph":"B","name":"b","ts":100},{"ph":"E","name":"end of b","ts":110}])");
  EXPECT_EQ(query("select name, dur from slice", "stray"), "a,90000\nb,10000");
}

TEST_F(Inputs, EventsAtZeroDoNotStretchATraceOfDatesOverDecades) {
  write(
      "zero",
      R"([{"ph":"X","name":"a","ts":1621401187000000,"dur":9},{"ph":"X","name":"b","ts":0,"dur":5},
                    {"ph":"C","name":"c","ts":0,"args":{"v":1}}])");
  EXPECT_EQ(query("select end_ts - start_ts from trace_bounds", "zero"), "9000");
}

// Runs 3 and 6 are a little slow in the caller's node, and run 9 very slow in the pool's.
TEST_F(Inputs, ExplainLeadsWithTheMostTimeLostEvenInOnnxRuntimesPool) {
  output_of(R"sh(jq -nc '[range(12) as $run | ($run * 20000) as $ts |
      (if $run == 3 or $run == 6 then 1500 else 500 end) as $own | (if $run == 9 then 9000 else 900 end) as $pool |
      {cat: "Session", name: "model_run", tid: 1, ts: $ts, dur: ([$own, $pool] | max + 50)},
      {cat: "Node", name: "own_kernel_time", tid: 1, ts: ($ts + 10), dur: $own, args: {op_name: "Add"}},
      {cat: "Node", name: "pool_kernel_time", tid: 2, ts: ($ts + 20), dur: $pool, args: {op_name: "MatMul"}}
      | . + {ph: "X", pid: 1}]' >ort)sh");
  EXPECT_EQ(output_of("weft explain ort --json | jq -r '.streams[0].patterns[].culprit'"),
            "pool_kernel_time\nown_kernel_time");
  EXPECT_TRUE(contains(output_of("weft explain ort"), "pool_kernel_time took longer on thread 2"));
}

TEST_F(Inputs, WhatAProgramPrintsBeforeItsLogIsNoOtherFormat) {
  output_of("weft record -o log.txt -- tour");
  const std::string sql = "select count(*) from slice";
  for (const char* output :
       {"yes 7 | head -n 40 || true", "echo Profile Summary", "head -n 3 t.json"}) {
    output_of(fmt::format("{{ {}; cat log.txt; }} >mixed", output));
    EXPECT_EQ(query(sql, "mixed"), query(sql, "log.txt")) << output;
  }
  EXPECT_TRUE(contains(error_for("printf '7\\n%.0s' {1..40}"), "its format is unknown"));
}

TEST_F(Inputs, AnAsyncEndFindsItsBeginInItsOwnProcessOrElseInAnother) {
  write("async",
        R"([{"ph":"b","name":"a","id":1,"pid":1,"ts":0},{"ph":"b","name":"a","id":1,"pid":2,"ts":1},
                     {"ph":"e","name":"a","id":1,"pid":1,"ts":5},{"ph":"e","name":"a","id":1,"pid":3,"ts":20}])");
  EXPECT_EQ(query("select dur, incomplete from slice", "async"), "5000,0\n19000,0");
}

TEST_F(Inputs, AnEndLongBeforeTheStartOfItsIdIsAnotherFlows) {
  for (const auto& [start, arrows] : {std::pair{1000, "1"}, {60'000'000, "0"}}) {
    write("flow",
          fmt::format(
              R"([{{"ph":"X","name":"a","ts":10,"dur":5}},{{"ph":"f","bp":"e","id":1,"ts":11}},
                                 {{"ph":"X","name":"b","ts":{0},"dur":5}},{{"ph":"s","id":1,"ts":{0}}}])",
              start));
    EXPECT_EQ(query("select count(*) from flow", "flow"), arrows);
  }
}

TEST_F(Inputs, ExportsThatWereJoinedSaySo) {
  output_of("weft record -o t.pftrace -- tour && cat t.pftrace t.pftrace >both");
  EXPECT_TRUE(contains(run("weft summary both").err, "both joins several of Weft's exports"));
}

TEST_F(Inputs, AWindowCountsFromTheFirstEvent) {
  EXPECT_EQ(query("select count(*), min(ts) from slice", "t.json --from 1006us --to 2ms"),
            "100,1010000");
}

}  // namespace
}  // namespace weft::test
