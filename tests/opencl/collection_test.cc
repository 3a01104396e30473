// How runs get from the driver into the trace: with few calls, however the program ends.
#include "opencl/opencl_test.h"

namespace weft::test {
namespace {

class OpenClCollection : public OpenClTest {
 protected:
  /// Records a scenario of 500 kernels. Returns the driver's calls that the layer added to it.
  std::string calls_added_to(const std::string& scenario) const {
    const std::string program = "opencl_scenario " + scenario;
    const std::string tally = "; sed /release/d calls.txt | sort >";
    EXPECT_EQ(
        output_of(": >calls.txt; " + recorded(over("counting_layer", program)) + tally + "with"),
        output_of(": >calls.txt; " +
                  plain("OPENCL_LAYERS=" WEFT_BINARY_DIR "/tests/libcounting_layer.so " + program) +
                  tally + "without"));
    EXPECT_EQ(query("select count(*) from task where name = 'bump'"), "500");
    expect_runs_in_place();
    return output_of("comm -23 with without | uniq -c | sed 's/^ *//'");
  }

  std::string runs_and_tasks() const {
    return query("select count(finish_ts), count(*) from task");
  }
  std::string losses() const { return query("select reason from loss"); }
};

TEST_F(OpenClCollection, WaitsPollsAndCallbacksOfTheProgramNeedNoCallback) {
  for (const char* scenario : {"batches_finished", "batches_awaited", "batches_read",
                               "batches_polled", "batches_called_back"}) {
    EXPECT_EQ(calls_added_to(scenario), "1 kernel name") << scenario;
  }
}

TEST_F(OpenClCollection, AFlushGetsOneCallback) {
  EXPECT_EQ(calls_added_to("batches_flushed"), "10 callback\n1 kernel name");
}

TEST_F(OpenClCollection, RunsSurviveAnExitWithoutAWait) {
  output_of(recorded("opencl_scenario exit_unawaited"));
  EXPECT_EQ(runs_and_tasks(), "10,10");
  EXPECT_EQ(losses(), "");
}

TEST_F(OpenClCollection, FlushedRunsSurviveAKillAtOnce) {
  EXPECT_EQ(run(recorded("opencl_scenario killed_after_flush")).status, 128 + 9);
  EXPECT_EQ(runs_and_tasks(), "5,5");
  EXPECT_EQ(losses(), "");
}

TEST_F(OpenClCollection, AHangShowsWhichCommandNeverEnded) {
  // The layer releases an event once its run is in the trace.
  const Outcome outcome =
      run(": >calls.txt; " + recorded(over("counting_layer", "opencl_scenario hang")) + R"sh( >pid &
      five_runs() { (($(grep -c release calls.txt) == 5)) && [[ -s pid ]]; }
      await five_runs
      kill -KILL "$(<pid)"
      wait $!)sh");
  EXPECT_EQ(outcome.status, 128 + 9) << outcome.err;
  EXPECT_EQ(query("select group_concat(finish_ts not null, '') from task"), "1111100");
  EXPECT_EQ(output_of("sed /release/d calls.txt"), "");
  EXPECT_EQ(losses(), "not_reported");
}

TEST_F(OpenClCollection, AForkedChildLeavesTheRunsToItsParent) {
  EXPECT_EQ(output_of(recorded("opencl_scenario forks")),
            output_of(plain("opencl_scenario forks")));
  EXPECT_EQ(query("select count(*) from task"), "5");
  expect_runs_in_place();
}

TEST_F(OpenClCollection, TheProgramMayCloseItsLibraryWithRunsUncollected) {
  EXPECT_EQ(output_of(recorded("opencl_closes_library")),
            output_of(plain("opencl_closes_library")));
  EXPECT_EQ(runs_and_tasks(), "1,1");
  EXPECT_EQ(losses(), "");
}

TEST_F(OpenClCollection, AKernelsNameGoesWithIt) {
  output_of(recorded("opencl_scenario short_lived_kernels"));
  EXPECT_EQ(query("select group_concat(name, '') from task"), "abababababababababab");
}

TEST_F(OpenClCollection, TheBenchmarksCommandsAreWholeTasks) {
  output_of("echo 1000 | " + recorded("opencl_empty_commands 100"));
  EXPECT_EQ(query("select count(*), count(wait_ts), count(release_ts) from task"),
            "1000,1000,1000");
  expect_runs_in_place();
}

// The calls that take many tasks, or many stages of one, against those that take one.
TEST_F(OpenClCollection, TheShortFormsGiveTheSameTasks) {
  const auto tasks_of = [&](const std::string& form) {
    output_of("weft record -o trace.weft -- opencl_task_forms " + form);
    return query(R"(
        select name, kind, device, start_ts - (select min(ts) from task_run), finish_ts - start_ts,
               create_ts <= submit_ts, wait_ts not null, done_ts not null, release_ts not null,
               (select after_task_id from task_dep where task_id = task.id),
               (select group_concat(key || '=' || coalesce(int_value, string_value))
                from args where args.arg_set_id = task.arg_set_id)
        from task)");
  };
  const std::string expected = tasks_of("long");
  EXPECT_EQ(tasks_of("short"), expected);
  EXPECT_EQ(query("select count(*), count(finish_ts), count(done_ts) from task"), "600,600,500");
  EXPECT_EQ(query("select name from stats"), "");
}

TEST_F(OpenClCollection, AForkedChildNeverFindsTheLockTaken) {
  output_of(recorded("opencl_scenario forks_and_releases"));
  EXPECT_EQ(query("select count(finish_ts), (select count(*) from loss) from task"), "300,0");
}

// That device has no threads of its own.
TEST_F(OpenClCollection, TheLayersThreadKeepsNoProcessAlive) {
  output_of("export POCL_DEVICES=basic; " +
            recorded("timeout -s KILL 60 opencl_scenario main_thread_ends_alone"));
  EXPECT_EQ(query("select count(finish_ts), (select count(*) from loss) from task"), "1,0");
}

TEST_F(OpenClCollection, ARunBehindManyBlockedOnesIsRecordedOrInALoss) {
  EXPECT_EQ(run(recorded("opencl_scenario killed_behind_blocked_commands")).status, 128 + 9);
  EXPECT_EQ(query("select finish_ts is not null or submit_ts > (select min(ts) from loss) from "
                  "task order by submit_ts desc limit 1"),
            "1");
}

}  // namespace
}  // namespace weft::test
