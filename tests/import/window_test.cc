#include <fmt/core.h>

#include <fstream>

#include "import/load.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using Windows = ShellTest;

uint64_t bytes_read_so_far() {
  std::string label;
  uint64_t bytes = 0;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

TEST_F(Windows, GiveTheSameRowsFromAFractionOfTheFile) {
  output_of("weft record -- scenario paced 600000 1000 1000");
  const std::string name = path("trace.weft");
  const Trace whole = load_trace({&name, 1});
  const Duration from = whole.slices[SliceId(300'000)].ts - whole.origin;
  const Duration to = whole.slices[SliceId(305'000)].ts - whole.origin;

  const size_t file_size = read("trace.weft").size();
  const uint64_t before = bytes_read_so_far();
  const Trace part = load_trace({&name, 1}, {from, to});
  EXPECT_LT(bytes_read_so_far() - before, file_size / 10);

  ASSERT_EQ(part.slices.size(), 5002);
  EXPECT_EQ(part.strings[part.slices[SliceId(0)].name], "main");
  EXPECT_EQ(part.slices[SliceId(0)].ts, whole.slices[SliceId(0)].ts);
  for (size_t i = 1; i <= 5000; ++i) {
    const Slice slice = part.slices[SliceId(i)];
    const Slice expected = whole.slices[SliceId(299'999 + i)];
    ASSERT_EQ(std::tie(slice.ts, slice.dur, slice.depth),
              std::tie(expected.ts, expected.dur, expected.depth));
    ASSERT_EQ(part.args_of(slice.arg_set_id).front().value,
              whole.args_of(expected.arg_set_id).front().value);
  }
  EXPECT_EQ(part.args.size(), 5001);
  EXPECT_TRUE(part.losses.empty());
  EXPECT_EQ(std::pair(part.start, part.end), std::pair(whole.origin + from, whole.origin + to));
}

TEST_F(Windows, InventNoWorkThatABusyThreadEndedBeforeThem) {
  output_of("weft record -- scenario relay");
  const std::string from =
      query("select ts - 1 - start_ts from frame, trace_bounds where number = 80");
  const std::string to =
      query("select ts - 1 - start_ts from frame, trace_bounds where number = 85");
  const std::string window = fmt::format("trace.weft --from {}ns --to {}ns", from, to);
  EXPECT_EQ(query("select number, status from frame", window), "80,ok\n81,ok\n82,ok\n83,ok\n84,ok");
  EXPECT_EQ(query("select ts, dur, incomplete from task_run", window),
            query("select ts, dur, incomplete from task_run limit 5 offset 80"));
}

TEST_F(Windows, FindAScopeInWhichNothingHappened) {
  output_of("weft record -- scenario paced 1 1500000 1");
  const std::string middle =
      query("select ts + dur / 2 - start_ts from slice, trace_bounds where name = 'step'");
  EXPECT_EQ(
      query("select name from slice", fmt::format("trace.weft --from {0}ns --to {0}ns", middle)),
      "main\nstep");
}

TEST_F(Windows, OutsideTheTraceOrBackwards) {
  output_of("weft record -- tour");
  EXPECT_EQ(query("select count(*) from slice", "trace.weft --from 1h"), "0");
  EXPECT_TRUE(contains(run("weft query trace.weft --from 1h -e 'select 1'").err,
                       "--from is after the end"));
  EXPECT_EQ(run("weft query trace.weft --from 2s --to 1s -e 'select 1'").status, 2);
}

}  // namespace
}  // namespace weft::test
