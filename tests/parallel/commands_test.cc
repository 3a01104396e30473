// Every command, on traces of many batches. ./dev check-all runs these under TSan too.
#include <unistd.h>

#include "support/shell.h"

namespace weft::test {
namespace {

class Threads : public ShellTest {
 protected:
  std::string with_generators(const std::string& script) const {
    return output_of("PATH=$PATH:" WEFT_BINARY_DIR "/bench\n" + script);
  }

  /// The outputs that differ between one thread and three.
  std::string differences(const std::string& trace, const std::string& formats) const {
    return output_of("trace=" + trace + "; formats='" + formats + R"sh('
      for count in 1 3; do
        export WEFT_THREADS=$count; mkdir $count
        weft summary $trace --json >$count/summary
        weft explain $trace --json >$count/explain
        weft query $trace >$count/query -e 'select name, count(*), max(dur) from slice
          where dur > 100 group by name order by 2 desc, 1'
        for format in $formats; do weft convert $trace -o out.$format; mv out.* $count; done
      done
      diff -rq 1 3 || true)sh");
  }
};

TEST_F(Threads, ChangeNothingThatIsMadeOfARecording) {
  with_generators("weft record --buffer 128M -- workload uneven 300000");
  EXPECT_EQ(query("select count(*) from slice"), "300000");
  EXPECT_EQ(differences("trace.weft", "html pftrace json txt vcd"), "");
}

TEST_F(Threads, ChangeNothingThatIsMadeOfOtherTracersFiles) {
  with_generators("foreign_trace json 150000 >a; foreign_trace perfetto 150000 >b");
  EXPECT_EQ(query("select count(*) from slice", "a b"), "300000");
  EXPECT_EQ(differences("'a b'", "txt"), "");
}

TEST_F(Threads, ThatCannotStartAreDoneWithout) {
  if (*WEFT_SANITIZER != '\0') GTEST_SKIP() << "sanitizers need threads and addresses";
  WEFT_REQUIRE(geteuid() == 0, "needs root, to become a user with no other process");
  with_generators("foreign_trace json 150000 >trace.json; cp $(which weft) .; chmod -R a+rX ..");
  const std::string count = "exec ./weft query trace.json --csv -e 'select count(*) n from slice'";
  write("count", "ulimit $1 $2; " + count);
  for (const std::string limit : {"-u 1", "-u 3", "-v 300000"}) {
    EXPECT_EQ(output_of("WEFT_THREADS=32 setpriv --reuid 54321 bash -s -- " + limit + " <count"),
              "n\n150000");
  }
}

TEST_F(Threads, ANumberThatIsNoneIsRefused) {
  if (std::string_view(WEFT_SANITIZER) == "thread") GTEST_SKIP() << "TSan's build has its own pool";
  with_generators("foreign_trace json 150000 >trace.json");
  const Outcome outcome = run("WEFT_THREADS=all weft summary trace.json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "WEFT_THREADS is \"all\"; use a number from 1 to 32"));
}

}  // namespace
}  // namespace weft::test
