#include <fmt/core.h>

#include "export/perfetto_test.h"

namespace weft::test {
namespace {

class PerfettoTasks : public PerfettoTest {
 protected:
  /// The arrows that the UI draws when the earliest slice of that name is selected.
  std::string arrows_of(std::string_view name) const {
    return perfetto(fmt::format(
        "select a.name || ' > ' || b.name "
        "from directly_connected_flow((select id from slice where name = '{}' order by ts)) "
        "join slice a on a.id = slice_out join slice b on b.id = slice_in order by b.id, a.id",
        name));
  }

  /// The times are in nanoseconds.
  TaskId add_task(std::string_view name, MaybeInt create, MaybeInt submit, MaybeInt wait,
                  MaybeInt done, MaybeInt release) {
    const auto at = [](MaybeInt ns) { return ns ? Timestamp(*ns) : MaybeTime(); };
    const ThreadId thread = sketch_.thread;
    return sketch_.trace().tasks.add({.name = sketch_.text(name),
                                      .create_ts = at(create),
                                      .submit_ts = at(submit),
                                      .wait_ts = at(wait),
                                      .done_ts = at(done),
                                      .release_ts = at(release),
                                      .create_utid = thread,
                                      .submit_utid = thread,
                                      .wait_utid = thread,
                                      .done_utid = thread,
                                      .release_utid = thread});
  }

  Sketch sketch_;
};

TEST_F(PerfettoTasks, AnyStageShowsTheWholeLife) {
  const TaskId task = add_task("net", 1, 2, 15, 40, 41);
  sketch_.run(task, sketch_.engine("core 0"), 10, 10);
  sketch_.run(task, sketch_.engine("core 1"), 20, 10);
  convert(sketch_);
  for (const char* selected : {"create net", "net", "wait net", "release net"}) {
    EXPECT_EQ(arrows_of(selected),
              "create net > submit net\nsubmit net > net\nnet > wait net\nwait net > net\n"
              "net > done net\ndone net > release net");
  }
}

TEST_F(PerfettoTasks, StagesOfOneMomentKeepTheirOrder) {
  sketch_.run(add_task("net", 5, 5, 5, 5, 5), sketch_.engine("core"), 5, 0);
  convert(sketch_);
  EXPECT_EQ(arrows_of("net"),
            "create net > submit net\nsubmit net > net\nnet > wait net\nwait net > done net\n"
            "done net > release net");
}

TEST_F(PerfettoTasks, DependenciesShowOnlyTheirLastStep) {
  const TaskId upload = add_task("upload", 1, 2, {}, {}, {});
  const TaskId conv = add_task("conv", 3, 4, {}, {}, {});
  const TaskId pool = add_task("pool", 5, 6, {}, {}, {});
  const TaskId download = add_task("download", 7, 8, {}, 60, {});
  sketch_.run(upload, sketch_.engine("dma"), 10, 10);
  sketch_.run(conv, sketch_.engine("core"), 20, 10);
  sketch_.run(pool, sketch_.engine("core"), 30, 10);
  sketch_.run(download, sketch_.engine("dma"), 40, 10);
  for (const TaskDep dep :
       {TaskDep{conv, upload}, {pool, conv}, {download, pool}, {download, pool}}) {
    sketch_.trace().task_deps.add(dep);
  }
  convert(sketch_);
  EXPECT_EQ(arrows_of("download"),
            "create download > submit download\nsubmit download > download\n"
            "finish pool > download\ndownload > done download");
  EXPECT_EQ(arrows_of("pool"), "create pool > submit pool\nsubmit pool > pool");
  EXPECT_EQ(perfetto("select extract_arg(arg_set_id, 'debug.weft.after') from slice "
                     "where name in ('pool', 'download') order by ts"),
            "conv (task 1)\npool (task 2)");
}

TEST_F(PerfettoTasks, OperatorsAndStallsGoUnderTheirOwnRun) {
  const TrackId core = sketch_.engine("core");
  const TaskId big = sketch_.task("big");
  const TaskId small = sketch_.task("small");
  sketch_.run(big, core, 0, 100);
  sketch_.run(small, core, 10, 50);
  Table<Slice>& slices = sketch_.trace().slices;
  slices.at<&Slice::task_id>(sketch_.slice(core, "big op", 0, 100)) = big;
  slices.at<&Slice::task_id>(sketch_.slice(core, "small op", 10, 20)) = small;
  sketch_.trace().stalls.add({Timestamp(40), 5, core, small, StallKind::kMemory});
  convert(sketch_);
  EXPECT_EQ(perfetto("select d.name, t.name, s.name, ifnull(p.name, '') from slice s "
                     "join track t on t.id = s.track_id join track d on d.id = t.parent_id "
                     "left join slice p on p.id = s.parent_id order by s.ts, s.depth"),
            "npu|core|big|\n"
            "npu|core|big op|big\n"
            "npu|core|small|\n"
            "npu|core|small op|small\n"
            "npu|core|memory stall|small");
}

TEST_F(PerfettoTasks, RunsCarryTheDetails) {
  const TaskId task = add_task("batch", 1, 2, {}, {}, {});
  Trace& trace = sketch_.trace();
  trace.tasks.at<&Task::kind>(task) = TaskKind::kCompute;
  trace.tasks.at<&Task::arg_set_id>(task) = sketch_.begin_args();
  sketch_.add_arg(sketch_.text("rows"), int64_t{8});
  for (const char* stream : {"left", "right"}) {
    trace.task_frames.add({task, trace.frames.add({sketch_.text(stream), 7, Timestamp(0), 50})});
  }
  sketch_.run(task, sketch_.engine("core"), 10, 5);
  trace.task_runs.column<&TaskRun::incomplete>().front() = true;
  convert(sketch_);
  EXPECT_EQ(perfetto("select key, display_value from slice join args using (arg_set_id) "
                     "where name = 'batch' and key glob 'debug.*' order by key"),
            "debug.rows|8\n"
            "debug.weft.device|npu\n"
            "debug.weft.frame|left 7, right 7\n"
            "debug.weft.frame_id|0\n"
            "debug.weft.frame_ids|0, 1\n"
            "debug.weft.incomplete|1\n"
            "debug.weft.kind|compute\n"
            "debug.weft.queue_ns|8\n"
            "debug.weft.task_id|0");
}

TEST_F(PerfettoTasks, PartsOfTasksAreStillShown) {
  const ArgSetId args = sketch_.begin_args();
  sketch_.add_arg(sketch_.text("rows"), int64_t{8});
  const TaskId idle = sketch_.trace().tasks.add(
      {.name = sketch_.text("idle"), .submit_ts = Timestamp(3), .arg_set_id = args});
  sketch_.trace().task_scopes.add({Timestamp(4), 2, sketch_.main, idle});
  sketch_.run(TaskId(), sketch_.engine("core"), 10, 5);
  convert(sketch_);
  EXPECT_EQ(perfetto("select ifnull(t.name, ''), s.name, ifnull(extract_arg(arg_set_id, "
                     "'debug.rows'), '') from slice s join track t on t.id = track_id "
                     "where category glob 'weft.task*' order by ts"),
            "Unknown thread|submit idle|8\n|idle|\ncore|task|");
}

}  // namespace
}  // namespace weft::test
