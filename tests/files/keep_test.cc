// --keep removes only what its output's own recordings wrote.
#include <fmt/core.h>

#include "capture/capture_test.h"

namespace weft::test {
namespace {

class Keep : public CaptureTest {
 protected:
  /// Runs `script`, and expects it to leave the files that match `names` as they were.
  void expect_untouched(const std::string& names, const std::string& script) const {
    const std::string list =
        fmt::format("stat -c '%n %i %F' {0}; find {0} -type f | xargs cksum", names);
    const std::string before = output_of(list);
    output_of(script);
    EXPECT_EQ(output_of(list), before);
  }
};

TEST_F(Keep, LeavesSeparateRecordingsAndOtherFiles) {
  output_of(
      "weft record -o batch-224.weft --keep 5 -- steps frames:1 rotate frames:1\n"
      "weft record -o batch-300.weft -- steps frames:1\n"
      "echo notes >batch-2024.weft; : >batch-500.weft; mkdir batch-600.weft; mkfifo "
      "batch-700.weft");
  expect_untouched("batch-224* batch-[3567]00.weft batch-2024.weft",
                   "weft record --max-size 64K --keep 3 -o batch.weft -- steps frames:60000");
  const std::string own = "batch-0??.weft batch.weft";
  EXPECT_EQ(output_of("ls " + own + " | wc -l"), "3");
  EXPECT_EQ(query("select max(number), max(number) - min(number) + 1 = count(*) from frame", own),
            "59999,1");
}

TEST_F(Keep, LeavesCopiesLinksAndRenamedParts) {
  output_of(
      "mkdir other; weft record -o other/t.weft -- steps rotate rotate rotate rotate rotate\n"
      "weft record -o t.weft -- steps rotate rotate rotate rotate\n"
      "cp t-001.weft t-050.weft; mv t-002.weft t-060.weft; cp t.weft t-070.weft\n"
      "mv t-003.weft saved; ln -s saved t-003.weft; cp other/t-005.weft .; ln -s nothing "
      "t-006.weft");
  expect_untouched("t-00[356].weft t-0[567]0.weft saved",
                   "weft record -o t.weft --keep 2 -- steps rotate");
  // The first run's last part became 7, and went with 1 and 4.
  EXPECT_EQ(files(),
            "t-003.weft t-005.weft t-006.weft t-008.weft t-050.weft t-060.weft t-070.weft t.weft");
}

TEST_F(Keep, LeavesAPartThatIsReplacedDuringTheRun) {
  const Outcome outcome =
      run("weft record -o t.weft --keep 2 -- steps rotate 'shell:echo mine >t-001.weft; echo also "
          ">t-003.weft' rotate rotate");
  EXPECT_EQ(outcome.out, "1\n2\n4\n");
  EXPECT_EQ(files(), "t-001.weft t-003.weft t-004.weft t.weft");
  EXPECT_EQ(read("t-001.weft") + read("t-003.weft"), "mine\nalso\n");
  EXPECT_TRUE(contains(outcome.err, "1 earlier part: t-004.weft; --keep removed 1\n"));
}

TEST_F(Keep, CountsPartsAndSnapshotsApart) {
  output_of("weft record -o t.weft --mode ring -- steps trigger:a trigger:b");
  expect_untouched("t-00[12].weft",
                   "weft record -o t.weft --max-size 1M --keep 2 -- steps rotate rotate");
  EXPECT_EQ(files(), "t-001.weft t-002.weft t-005.weft t.weft");
  output_of("weft record -o t.weft --mode ring --keep 3 -- steps trigger:c trigger:d");
  EXPECT_EQ(files(), "t-002.weft t-005.weft t-006.weft t-007.weft t-008.weft t.weft");
}

TEST_F(Keep, LeavesThePartsOfAnOutputWithTheSameStem) {
  output_of("weft record -o t.json -- steps frames:1 rotate");
  expect_untouched("t-00[12].weft", "weft record -o t.weft --keep 1 -- steps rotate");
}

TEST_F(Keep, KnowsItsOutputUnderAnySpelling) {
  output_of(
      "ln -s . here; weft record -o t.weft --keep 2 -- steps rotate\n"
      "weft record -o $PWD/here/./t.weft --keep 2 -- steps rotate");
  EXPECT_EQ(files(), "t-003.weft t.weft");
}

}  // namespace
}  // namespace weft::test
