#include "opencl/opencl_test.h"

namespace weft::test {
namespace {

using Infer = OpenClTest;

TEST_F(Infer, TellsEveryClassWithoutARecorder) {
  EXPECT_TRUE(contains(output_of(plain("infer --frame_count 100 --thread_num 1 --fps 0")),
                       "100 of 100 frames classified correctly, 0 dropped"));
}

TEST_F(Infer, EachFrameHasItsStagesAndTasks) {
  output_of(counted("infer --frame-count 100 --thread-num 3 --fps 0 --deadline-ms 7.5"));
  EXPECT_EQ(query("select stream, deadline_ns, count(dur) from frame group by 1, 2"),
            "camera,7500000,100");
  EXPECT_EQ(query("select count(*) from task"), output_of("wc -l <enqueues.txt"));
  expect_runs_in_place();
  EXPECT_EQ(query(R"(select tasks, count(*) from (
                       select count(*) as tasks from task where frame_id not null group by frame_id)
                     group by tasks)"),
            "20,100");
  EXPECT_EQ(query(R"(select name, count(distinct frame_id) from slice
                     where category in ('camera', 'dnn') group by name)"),
            "capture,100\ninfer,100\npostprocess,100\npreprocess,100");
  EXPECT_EQ(query(R"(select count(*) from flow
                     join slice a on a.id = slice_out join slice b on b.id = slice_in
                     where a.frame_id = b.frame_id and b.category = 'dnn')"),
            "300");
  EXPECT_EQ(query("select count(*) from track where kind = 'engine'"), "3");
  EXPECT_EQ(query("select count(*), min(value) from counter"), "200,0");
  // Frames overtake each other, so any may be the first.
  EXPECT_EQ(
      query("select count(*) > 0 from log where message like 'frame % shows vertical stripes'"),
      "1");
  EXPECT_EQ(query("select value from metadata where name = 'model'"), "stripes-8x3");
  // Warming up, which compiles the kernels, is over before the first frame.
  EXPECT_EQ(query(R"(select count(*) from task
                     where frame_id is null and done_ts < (select min(ts) from frame))"),
            "60");
}

TEST_F(Infer, DropsFramesWhenTheCameraOutrunsIt) {
  const std::string result = output_of(recorded("infer --frame-count 2000 --fps 1000000"));
  const std::string dropped = query("select count(*) from frame where status = 'dropped'");
  EXPECT_NE(dropped, "0");
  EXPECT_TRUE(contains(result, ", " + dropped + " dropped"));
  EXPECT_EQ(query("select count(*) from log where source = 'camera'"), dropped);
  EXPECT_EQ(query("select count(*) from frame where status != 'incomplete'"), "2000");
}

TEST_F(Infer, SaysWhatIsWrong) {
  const Outcome bad_option = run("infer --thread-num 0");
  EXPECT_EQ(bad_option.status, 2);
  EXPECT_EQ(bad_option.err, "infer: --thread-num is \"0\"; use a number from 1 to 64\n");

  const Outcome no_driver = run("mkdir none; " + plain("OCL_ICD_VENDORS=$PWD/none infer"));
  EXPECT_EQ(no_driver.status, 1);
  EXPECT_TRUE(contains(no_driver.err, "pocl-opencl-icd"));
}

}  // namespace
}  // namespace weft::test
