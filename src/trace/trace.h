#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "trace/kernel_rows.h"
#include "trace/rows.h"
#include "trace/stack_rows.h"
#include "trace/strings.h"
#include "trace/table.h"
#include "trace/time_base.h"

namespace weft {

/// Every table: its row, its member of Trace, its name in SQL, and the name there of the column
/// that shows a row's position, if it has one.
#define WEFT_TABLES(TABLE)                              \
  TABLE(Process, processes, "process", "upid")          \
  TABLE(Thread, threads, "thread", "utid")              \
  TABLE(Track, tracks, "track", "id")                   \
  TABLE(Slice, slices, "slice", "id")                   \
  TABLE(Instant, instants, "instant", "id")             \
  TABLE(Arg, args, "args", "")                          \
  TABLE(Flow, flows, "flow", "")                        \
  TABLE(Counter, counters, "counter", "")               \
  TABLE(Log, logs, "log", "")                           \
  TABLE(Sched, sched, "sched", "")                      \
  TABLE(ThreadState, thread_states, "thread_state", "") \
  TABLE(Interrupt, interrupts, "interrupt", "")         \
  TABLE(KernelEvent, kernel_events, "kernel_event", "") \
  TABLE(Binary, binaries, "binary", "id")               \
  TABLE(Callsite, callsites, "callsite", "id")          \
  TABLE(StackSample, stack_samples, "stack_sample", "") \
  TABLE(Frame, frames, "frame", "id")                   \
  TABLE(FrameScope, frame_scopes, "frame_scope", "")    \
  TABLE(Task, tasks, "task", "id")                      \
  TABLE(TaskRun, task_runs, "task_run", "")             \
  TABLE(TaskDep, task_deps, "task_dep", "")             \
  TABLE(TaskFrame, task_frames, "task_frame", "")       \
  TABLE(TaskScope, task_scopes, "task_scope", "")       \
  TABLE(Stall, stalls, "stall", "")                     \
  TABLE(Loss, losses, "loss", "")                       \
  TABLE(Stat, stats, "stats", "")                       \
  TABLE(Clock, clocks, "clock", "")                     \
  TABLE(Metadata, metadata, "metadata", "")

struct Trace;

/// What a window has cut off, though the meaning of its rows depends on it. Empty without one.
struct Outside {
  /// In order of time: each thread's last run on each CPU before the window, or else its first
  /// after it; and the runs during waits that cross an edge.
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

#define WEFT_DECLARE(Row, member, name, id_column) Table<Row> member;
  WEFT_TABLES(WEFT_DECLARE)
#undef WEFT_DECLARE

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

/// Calls `visit(name, id_column, table)` for each of WEFT_TABLES.
template <typename SomeTrace, typename Visit>
[[gnu::always_inline]] inline void for_each_table(SomeTrace& trace, Visit visit) {
#define WEFT_VISIT(Row, member, name, id_column) visit(name, id_column, trace.member);
  WEFT_TABLES(WEFT_VISIT)
#undef WEFT_VISIT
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
