// Programs from Debian, unmodified.
#include "opencl/opencl_test.h"

namespace weft::test {
namespace {

using OpenClPrograms = OpenClTest;

TEST_F(OpenClPrograms, Clpeak) {
  WEFT_REQUIRE(run("command -v clpeak").status == 0, "needs clpeak");
  EXPECT_TRUE(contains(output_of(counted("clpeak --kernel-latency")), "Kernel launch latency"));
  expect_a_task_for_each_enqueue();
  expect_runs_in_place();
  EXPECT_EQ(query("select distinct name, kind from task"),
            "global_bandwidth_v1_local_offset,compute");
  EXPECT_EQ(query("select count(*) from slice where name = 'clEnqueueNDRangeKernel'"),
            query("select count(*) from task"));
}

TEST_F(OpenClPrograms, FfmpegGivesTheSamePictures) {
  WEFT_REQUIRE(run("command -v ffmpeg").status == 0, "needs ffmpeg");
  const std::string blur =
      "ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl "
      "-f lavfi -i testsrc=size=160x120:rate=25:duration=1 "
      "-vf format=yuv420p,hwupload,avgblur_opencl=3,hwdownload,format=yuv420p -f framemd5 -";
  EXPECT_EQ(output_of(counted(blur)), output_of(plain(blur)));
  expect_a_task_for_each_enqueue();
  expect_runs_in_place();
  // 25 pictures of 3 planes.
  EXPECT_EQ(query("select name, count(*) from task group by name"),
            "avgblur_horiz,75\navgblur_vert,75\nread image,75\nwrite image,75");
}

}  // namespace
}  // namespace weft::test
