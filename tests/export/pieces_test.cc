// Exports that are long enough to be made in many pieces.
#include <fmt/core.h>

#include "base/text.h"
#include "export/perfetto_test.h"

namespace weft::test {
namespace {

class Pieces : public PerfettoTest {
 protected:
  /// Each of 12,000 moments has three slices that cross those of the next, an arrow, a counter's
  /// value and a turn on a CPU. Three does not divide a piece, so pieces end within moments.
  Pieces() {
    std::string log;
    for (int i = 0; i < 12'000; ++i) {
      const std::string time = fmt::format("weft 1.{:09}", i * 10);
      for (int k = 0; k < 3; ++k) {
        log += fmt::format(
            "{0} slice id=s/{1} dur=15 name=s{2} track_id=thread/p/1/t{3}/1{3} arg/n={1} ;\n", time,
            3 * i + k, i % 2, k);
      }
      log += fmt::format("{} flow slice_out=s/{} slice_in=s/{} ;\n", time, 3 * i, 3 * i + 1);
      log += fmt::format("{} counter track_id=counter/q/2/c/load value={}.5 ;\n", time, i);
      log += fmt::format("{0} sched dur=10 cpu=0 utid=p/1/t{1}/1{1} end_state=S ;\n", time, i % 3);
    }
    write("in.txt", log);
  }

  /// Leaves out.EXTENSION.
  void convert_with_any_threads(std::string_view extension) const {
    output_of(fmt::format(R"(WEFT_THREADS=1 weft convert in.txt -o out.{0}
                             for threads in 2 7; do
                               WEFT_THREADS=$threads weft convert in.txt -o again.{0}
                               cmp out.{0} again.{0}
                             done)",
                          extension));
  }

  void expect_everything_in_perfetto(std::string_view file) const {
    output_of(fmt::format("mv {} trace.pftrace", file));
    EXPECT_EQ(perfetto(kImportProblems + R"(
        union all select count(*) || ' ' || sum(dur) || ' ' || sum(extract_arg(arg_set_id, 'debug.n'))
          from slice where name in ('s0', 's1')
        union all select count(*) from flow
        union all select cast(sum(value) as int) from counter
        union all select count(*) from sched where dur = 10)"),
              "36000 540000 647982000\n12000\n72000000\n12000");
  }
};

TEST_F(Pieces, OfAPerfettoTraceJoin) {
  convert_with_any_threads("pftrace");
  expect_everything_in_perfetto("out.pftrace");
}

TEST_F(Pieces, ThatTheAgentCompressesJoin) {
  output_of("weft-agent convert in.txt -o out.pftrace");
  expect_everything_in_perfetto("out.pftrace");
}

TEST_F(Pieces, OfJsonJoin) {
  convert_with_any_threads("json");
  EXPECT_EQ(output_of(R"(jq -c '.traceEvents | [(map(.args.n), map(.args.value) | add),
                                (map(.id | values) | unique | length)]' out.json)"),
            "[647982000,72000000,12000]");
}

TEST_F(Pieces, OfATextLogJoin) {
  convert_with_any_threads("txt");
  output_of("cut -d ' ' -f 2 out.txt | sort -cg");
  EXPECT_EQ(query("select count(*), sum(int_value) from args", "out.txt"), "36000,647982000");
  EXPECT_TRUE(contains(output_of("tail -n 1 out.txt"),
                       fmt::format("lines={} ;", output_of("wc -l <out.txt"))));
}

TEST_F(Pieces, OfWaveformsJoin) {
  convert_with_any_threads("vcd");
  // Slices begin at each tenth nanosecond, and from 15 on end between those.
  EXPECT_EQ(output_of("sed -n 's/^#//p' out.vcd"),
            output_of("{ seq 0 10 120000; seq 15 10 120005; } | sort -n"));
}

TEST_F(Pieces, StopAtTheFirstThatCannotBeWritten) {
  for (const std::string name : {"out.pftrace", "out.json", "out.txt", "out.vcd"}) {
    const Outcome outcome = run(fmt::format(
        R"(weft convert in.txt -o {0}; half=$(($(wc -c <{0}) / 2)); rm out.*; echo old >{0}
           trap '' XFSZ; WEFT_THREADS=4 prlimit --fsize=$half weft convert in.txt -o {0})",
        name));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.err, "weft: cannot write " + name + ": File too large"));
    EXPECT_EQ(output_of("head -c 99 out.*; rm out.*"), "old");
  }
}

TEST_F(Pieces, EndWithThePipeThatTheyGoTo) {
  EXPECT_EQ(output_of(R"(mkfifo out.json; head -c 1000000 out.json >/dev/null &
                         WEFT_THREADS=4 env --default-signal=PIPE weft convert in.txt -o out.json ||
                           kill -l $?)"),
            "PIPE");
}

}  // namespace
}  // namespace weft::test
