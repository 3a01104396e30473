#include "opencl/opencl_test.h"

namespace weft::test {
namespace {

class OpenClAdapter : public OpenClTest {
 protected:
  /// Records a scenario, whose output must be what it is without Weft. Returns that output.
  std::string record(const std::string& scenario) const {
    std::string output = output_of(counted("opencl_scenario " + scenario));
    EXPECT_EQ(output, output_of(plain("opencl_scenario " + scenario)));
    return output;
  }

  /// A query that can use `sized`: the tasks with their `bytes`, by which scenarios number them.
  std::string query_sized(const std::string& sql) const {
    return query(R"(with sized as (
                      select task.*, int_value as bytes from task left join args
                      on args.arg_set_id = task.arg_set_id and key = 'bytes') )" +
                 sql);
  }

  /// "2<1": task 2 depends on task 1.
  std::string dependencies() const {
    return query_sized(R"(select group_concat(pair, ' ') from (
                            select a.bytes || '<' || b.bytes as pair from task_dep
                            join sized a on a.id = task_id join sized b on b.id = after_task_id
                            order by pair))");
  }

  /// Each task's number, and the first letters of the stages that it reached after submit.
  std::string stages() const {
    return query_sized(R"(select bytes || iif(finish_ts, 'f', '') || iif(wait_ts, 'w', '') ||
                                 iif(done_ts, 'd', '') || iif(release_ts, 'r', '') as stages
                          from sized order by bytes)");
  }
};

TEST_F(OpenClAdapter, EachKernelAndTransferIsOneTask) {
  EXPECT_EQ(record("every_command"), "133\n133");
  expect_a_task_for_each_enqueue();
  EXPECT_EQ(query_sized("select name, kind, bytes from sized order by submit_ts"),
            R"(write buffer,transfer,16
bump,compute,
bump,compute,
native kernel,compute,
copy buffer,transfer,20
read buffer,transfer,24
fill buffer,transfer,28
map buffer,transfer,32
unmap,transfer,
migrate,transfer,4096
write buffer rect,transfer,12
copy buffer rect,transfer,12
read buffer rect,transfer,12
fill image,transfer,48
write image,transfer,48
copy image,transfer,48
copy image to buffer,transfer,48
copy buffer to image,transfer,48
read image,transfer,48
map image,transfer,48
unmap,transfer,
fill svm,transfer,64
copy svm,transfer,60
map svm,transfer,56
unmap svm,transfer,
migrate svm,transfer,256)");
  EXPECT_EQ(query(R"(select key, coalesce(int_value, string_value) from task
                     join args using (arg_set_id) where kind = 'compute' order by key)"),
            "global_size,8x4\nlocal_size,2x1\nwork_items,32");
  expect_runs_in_place();
  EXPECT_EQ(query(R"(select count(*) from task where create_ts <= submit_ts
                     and submit_ts <= wait_ts and wait_ts <= done_ts and done_ts <= release_ts)"),
            "26");
}

TEST_F(OpenClAdapter, EachCallIsASliceAndTheLayersOwnAreNot) {
  record("leave_in_flight");
  EXPECT_EQ(query("select name from slice where category = 'opencl' order by ts"),
            "clGetPlatformIDs\nclGetDeviceIDs\nclCreateContext\nclCreateBuffer\n"
            "clCreateCommandQueue\nclCreateUserEvent\nclEnqueueFillBuffer\nclSetUserEventStatus\n"
            "clCreateUserEvent\nclEnqueueFillBuffer");
}

TEST_F(OpenClAdapter, ProfilingIsHiddenUnlessTheProgramAskedForIt) {
  const std::string output = record("queries");
  EXPECT_TRUE(contains(output, "profiling -7, profiling -7"));
  EXPECT_TRUE(contains(output, "profiling 0, profiling 0"));
  expect_runs_in_place();
}

TEST_F(OpenClAdapter, MistakesGetTheDriversErrorsAndDoNotRun) {
  record("mistakes");
  EXPECT_EQ(query("select message from log order by ts"),
            "read buffer was refused with error -30\n"
            "read buffer was refused with error -57\n"
            "read image was refused with error -38\n"
            "bump was refused with error -53\n"
            "map buffer was refused with error -30");
  EXPECT_EQ(query("select count(*), count(start_ts), count(release_ts) from task"), "6,1,6");
  EXPECT_EQ(query("select count(*) from task_dep"), "0");
}

TEST_F(OpenClAdapter, DependenciesOfInOrderQueues) {
  record("in_order_dependencies");
  EXPECT_EQ(dependencies(), "2<1 3<2 4<2 4<3 5<3 6<4 6<5 7<6");
  expect_runs_in_place();
}

TEST_F(OpenClAdapter, DependenciesOfAnOutOfOrderQueue) {
  record("out_of_order_dependencies");
  EXPECT_EQ(dependencies(), "3<1 5<2 5<3 6<4 6<5 7<4 7<5");
  expect_runs_in_place();
}

TEST_F(OpenClAdapter, ATaskIsDoneHoweverTheHostLearnsOfIt) {
  record("ways_to_learn");
  EXPECT_EQ(stages(), "1fwd\n2fwdr\n3fdr\n4fd");
}

TEST_F(OpenClAdapter, AFailedCommandHasNoRunAndIsLogged) {
  record("failed_command");
  EXPECT_EQ(stages(), "1wd\n2fwd");
  EXPECT_TRUE(contains(query("select message from log"), "fill buffer failed with status -"));
}

TEST_F(OpenClAdapter, RunsThatNobodyWaitedForSurviveExitAndKill) {
  record("leave_in_flight");
  EXPECT_EQ(stages(), "1f\n2");
  EXPECT_EQ(query("select count(*) from loss"), "0");
  EXPECT_EQ(run(recorded("opencl_scenario killed")).status, 128 + 9);
  EXPECT_EQ(stages(), "1f\n2");
  // The second may have run, for all that the layer knows.
  EXPECT_EQ(query("select reason from loss"), "not_reported");
}

TEST_F(OpenClAdapter, AQueueFromAnExtensionHasRunsIfItProfiles) {
  record("unseen_queue");
  EXPECT_EQ(stages(), "1fwd\n2wd");
  EXPECT_EQ(query("select message from log"), "the driver gave no times for fill buffer");
}

TEST_F(OpenClAdapter, ShortLivedQueuesShareEngines) {
  record("short_lived_queues");
  expect_runs_in_place();
  // A queue keeps its engine while the layer's thread is asking about it.
  EXPECT_LE(std::stoi(query("select count(*) from track where kind = 'engine'")), 2);
}

TEST_F(OpenClAdapter, ThreadsThatShareAQueueGetOnlyTrueDependencies) {
  record("threads");
  EXPECT_EQ(query("select count(*), count(release_ts) from task"), "4000,4000");
  expect_runs_in_place();
  EXPECT_EQ(query(R"(select count(distinct task_id) > 3990, sum(a.start_ts < b.finish_ts)
                     from task_dep join task a on a.id = task_id
                     join task b on b.id = after_task_id)"),
            "1,0");
}

TEST_F(OpenClAdapter, ProcessesShareTheDeviceButNotClocksOrQueues) {
  output_of(recorded("bash -ec 'opencl_scenario queries; opencl_scenario queries'"));
  expect_runs_in_place();
  EXPECT_EQ(query("select count(distinct device), count(distinct upid) from task"), "1,2");
  EXPECT_EQ(query("select count(*) from clock where name like '%(pid %)'"), "2");
  EXPECT_EQ(query("select count(distinct engine) from task_run where engine like 'queue 0 %'"),
            "2");
}

TEST_F(OpenClAdapter, BlockingCallsAloneTieTheClock) {
  record("only_blocking");
  expect_a_task_for_each_enqueue();
  expect_runs_in_place();
}

TEST_F(OpenClAdapter, ListedTwiceItRecordsOnce) {
  output_of(counted(std::string("OPENCL_LAYERS=") + kLayer + ":" + kLayer +
                    " opencl_scenario in_order_dependencies"));
  expect_a_task_for_each_enqueue();
}

TEST_F(OpenClAdapter, MemoryIsBoundedWithoutWaitsOrReleases) {
  for (const std::string scenario : {"never_wait", "never_release"}) {
    const long growth = std::stol(output_of(recorded("opencl_scenario " + scenario))) -
                        std::stol(output_of(plain("opencl_scenario " + scenario)));
    // A task takes over 100 bytes.
    EXPECT_LT(growth / 40'960, 10) << scenario;
    EXPECT_EQ(query("select count(*), count(finish_ts) from task"), "81920,81920") << scenario;
  }
}

TEST_F(OpenClAdapter, ShowsOnlyItsEntryPointsAndNeedsNoCxxRuntime) {
  EXPECT_EQ(output_of(std::string("nm -Dj --defined-only ") + kLayer),
            "clGetLayerInfo\nclInitLayer");
  EXPECT_FALSE(contains(output_of(std::string("readelf -d ") + kLayer), "libstdc++"));
}

}  // namespace
}  // namespace weft::test
