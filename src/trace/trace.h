#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "trace/kernel_rows.h"
#include "trace/rows.h"
#include "trace/strings.h"
#include "trace/table.h"
#include "trace/time_base.h"

namespace weft {

struct Trace;

/// What a window has cut off, though the meaning of its rows depends on it. Empty without one.
struct Outside {
  /// Each thread's last run before the window, and the runs during waits that cross its edges.
  Table<Sched> sched;
  /// Makes a trace of just the slices with those of `cut`'s names, from all of the time, and with
  /// ids of its own. It may read the files again.
  std::function<Trace(const Trace& cut, std::span<const StringId> names)> slices_named;
};

/// The one model: every reader fills it, through TraceBuilder, and every writer and analysis reads
/// only this. Timed rows are in order of time. All text is valid UTF-8.
struct Trace {
  /// What the trace covers. Times shown to users, and windows, count from `origin`.
  Timestamp origin;
  Timestamp start;
  Timestamp end;
  TimeBase time_base;
  Outside outside;

  StringPool strings;
  /// What the reader has to tell the user, one sentence each.
  std::vector<std::string> warnings;

  Table<Process> processes;
  Table<Thread> threads;
  Table<Track> tracks;
  Table<Slice> slices;
  Table<Instant> instants;
  Table<Arg> args;
  Table<Flow> flows;
  Table<Counter> counters;
  Table<Log> logs;
  Table<Sched> sched;
  Table<ThreadState> thread_states;
  Table<Interrupt> interrupts;
  Table<KernelEvent> kernel_events;
  Table<Frame> frames;
  Table<FrameScope> frame_scopes;
  Table<Task> tasks;
  Table<TaskRun> task_runs;
  Table<TaskDep> task_deps;
  Table<TaskFrame> task_frames;
  Table<TaskScope> task_scopes;
  Table<Stall> stalls;
  Table<Loss> losses;
  Table<Stat> stats;
  Table<Clock> clocks;
  Table<Metadata> metadata;

  template <typename Row>
  Table<Row>& table();
  template <typename Row>
  const Table<Row>& table() const {
    return const_cast<Trace*>(this)->table<Row>();
  }

  /// The `Arg` rows of one set; none for none.
  auto args_of(ArgSetId set) const {
    const auto sets = args.column<&Arg::arg_set_id>();
    const auto [first, last] = std::ranges::equal_range(sets, set);
    return std::views::iota(first - sets.begin(), last - sets.begin()) |
           std::views::transform([this](size_t index) { return args[Id<Arg>(index)]; });
  }
};

/// The earliest and latest of a task's known stages.
std::pair<MaybeTime, MaybeTime> life_of(const Task& task);

/// Calls `visit(name, id_column, table)` with the SQL names of each table and of the column that
/// shows a row's position, which is empty where there is none.
template <typename SomeTrace, typename Visit>
[[gnu::always_inline]] inline void for_each_table(SomeTrace& trace, Visit visit) {
  visit("process", "upid", trace.processes);
  visit("thread", "utid", trace.threads);
  visit("track", "id", trace.tracks);
  visit("slice", "id", trace.slices);
  visit("instant", "id", trace.instants);
  visit("args", "", trace.args);
  visit("flow", "", trace.flows);
  visit("counter", "", trace.counters);
  visit("log", "", trace.logs);
  visit("sched", "", trace.sched);
  visit("thread_state", "", trace.thread_states);
  visit("interrupt", "", trace.interrupts);
  visit("kernel_event", "", trace.kernel_events);
  visit("frame", "id", trace.frames);
  visit("frame_scope", "", trace.frame_scopes);
  visit("task", "id", trace.tasks);
  visit("task_run", "", trace.task_runs);
  visit("task_dep", "", trace.task_deps);
  visit("task_frame", "", trace.task_frames);
  visit("task_scope", "", trace.task_scopes);
  visit("stall", "", trace.stalls);
  visit("loss", "", trace.losses);
  visit("stats", "", trace.stats);
  visit("clock", "", trace.clocks);
  visit("metadata", "", trace.metadata);
}

template <typename Row>
[[gnu::always_inline]] inline Table<Row>& Trace::table() {
  Table<Row>* found = nullptr;
  for_each_table(*this, [&]<typename Other>(auto, auto, Table<Other>& table) {
    if constexpr (std::is_same_v<Other, Row>) found = &table;
  });
  return *found;
}

}  // namespace weft
