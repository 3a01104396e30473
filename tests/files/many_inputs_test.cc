// More inputs than the process may have descriptors.
#include <fcntl.h>
#include <fmt/core.h>

#include "base/error.h"
#include "capture/capture_test.h"
#include "import/common/shelf.h"

namespace weft::test {
namespace {

class ManyInputs : public CaptureTest {
 protected:
  std::string under_limit(int descriptors, const std::string& traces,
                          const std::string& sql) const {
    return output_of(fmt::format("ulimit -n {}; weft query {} --csv -e '{}' | tail -n 1",
                                 descriptors, traces, sql));
  }
};

TEST_F(ManyInputs, FifteenHundredAndOnePartsPlainOrCompressed) {
  // Side by side, since each waits for its recorder.
  output_of(
      "for run in $(seq 19); do weft record -o t$run.weft -- steps $(yes frames:2 rotate | head "
      "-78) "
      "frames:2 & runs+=($!); done; for run in ${runs[@]}; do wait $run; done");
  ASSERT_EQ(output_of("ls t*.weft | wc -l"), "1501");
  const std::string sql = "select count(*), (select count(*) from loss) from frame";
  EXPECT_EQ(under_limit(1024, "t*.weft", sql), "3002,0");
  output_of("gzip t*.weft");
  EXPECT_EQ(under_limit(1024, "t*.gz", sql), "3002,0");
}

TEST_F(ManyInputs, OfEveryOtherKind) {
  output_of(
      "weft record -- steps frames:1; weft convert trace.weft -o one.txt\n"
      "weft convert trace.weft -o one.json; weft convert trace.weft -o one.pftrace\n"
      "gunzip <" WEFT_SOURCE_DIR
      "/tests/data/v1.region.gz >one.region\n"
      "gunzip <" WEFT_SOURCE_DIR "/tests/data/v1.buffer.gz >one.buffer");
  for (const std::string kind : {"txt", "json", "pftrace", "region", "buffer"}) {
    output_of(fmt::format("for n in $(seq 200); do ln one.{0} n$n.{0}; done", kind));
    const std::string sql = "select count(*), count(*) > 0 from slice";
    EXPECT_EQ(under_limit(160, "n*." + kind, sql), query(sql, "n*." + kind)) << kind;
  }
}

TEST_F(ManyInputs, AShelvedFileThatIsReplacedIsNotMistakenForTheOld) {
  write("part", "old");
  Shelf shelf;
  const File first = shelf.keep(File::open(path("part"), O_RDONLY));
  File last;
  do {
    last = shelf.keep(File::open(path("part"), O_RDONLY));
  } while (last.descriptor() >= 0);
  EXPECT_EQ(last.read_first(9), "old");
  output_of("echo new >next; mv next part");
  EXPECT_EQ(first.read_first(9), "old");
  EXPECT_THROW(last.read_first(9), Error);
}

}  // namespace
}  // namespace weft::test
