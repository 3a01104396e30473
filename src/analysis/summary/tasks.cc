#include <algorithm>
#include <span>

#include "analysis/groups.h"
#include "analysis/summary/summary.h"

namespace weft {
namespace {

Spread measure_stage(std::span<const TaskId> ids, std::span<const MaybeTime> begins,
                     std::span<const MaybeTime> ends) {
  std::vector<Duration> durations;
  for (const TaskId id : ids) {
    const MaybeTime begin = begins[id.index()];
    const MaybeTime end = ends[id.index()];
    if (begin && end) durations.push_back(std::max<Duration>(*end - *begin, 0));
  }
  return spread_of(durations);
}

bool is_out_of_order(const Task& task) {
  const auto reversed = [](MaybeTime begin, MaybeTime end) {
    return begin && end && *end < *begin;
  };
  return reversed(task.submit_ts, task.start_ts) || reversed(task.start_ts, task.finish_ts) ||
         reversed(task.finish_ts, task.done_ts);
}

}  // namespace

std::vector<TaskSummary> summarise_tasks(const Trace& trace) {
  const Table<Task>& tasks = trace.tasks;
  const auto submits = tasks.column<&Task::submit_ts>();
  const auto starts = tasks.column<&Task::start_ts>();
  const auto finishes = tasks.column<&Task::finish_ts>();
  const auto dones = tasks.column<&Task::done_ts>();

  std::vector<TaskSummary> summaries;
  for (const auto& ids : group_rows(tasks, [](const Task& task) { return task.name; })) {
    const uint64_t out_of_order =
        std::ranges::count_if(ids, [&](TaskId id) { return is_out_of_order(tasks[id]); });
    summaries.push_back({.name = trace.strings[tasks[ids.front()].name],
                         .count = ids.size(),
                         .out_of_order = out_of_order,
                         .queue = measure_stage(ids, submits, starts),
                         .execution = measure_stage(ids, starts, finishes),
                         .completion = measure_stage(ids, finishes, dones)});
  }
  std::ranges::stable_sort(summaries, std::greater(),
                           [](const TaskSummary& task) { return task.execution.total; });
  return summaries;
}

}  // namespace weft
