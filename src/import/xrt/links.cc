#include "import/xrt/links.h"

#include <algorithm>

namespace weft::xrt {
namespace {

void mark(ArgSetId& args, RunBuilder& run) { args = run.marked_inferred(args); }

/// Returns the call's thread.
ThreadId mark_link(SliceId call, TaskId task, RunBuilder& run) {
  mark(run.builder.at<&Slice::arg_set_id>(call), run);
  if (task) mark(run.builder.at<&Task::arg_set_id>(task), run);
  run.builder.count("xrt_link_inferred");
  return run.builder[run.builder[call].track_id].utid;
}

void add_flow(SliceId from, SliceId to, RunBuilder& run) {
  if (from && to) run.builder.add(Flow{from, to});
}

}  // namespace

void link_slices(SliceId from, SliceId to, RunBuilder& run) {
  mark_link(from, {}, run);
  add_flow(from, to, run);
}

void link_submit(SliceId call, TaskId task, SliceId first_activity, RunBuilder& run) {
  run.builder.at<&Task::create_utid>(task) = run.builder.at<&Task::submit_utid>(task) =
      mark_link(call, task, run);
  run.builder.at<&Task::create_ts>(task) = run.builder.at<&Task::submit_ts>(task) =
      run.begin_of(call);
  add_flow(call, first_activity, run);
}

void link_wait(SliceId call, TaskId task, SliceId last_activity, RunBuilder& run) {
  run.builder.at<&Task::wait_utid>(task) = run.builder.at<&Task::done_utid>(task) =
      mark_link(call, task, run);
  run.builder.at<&Task::wait_ts>(task) = run.begin_of(call);
  run.builder.at<&Task::done_ts>(task) = run.end_of(call);
  add_flow(last_activity, call, run);
}

void link_blocking_waits(std::span<const SliceId> waits, std::vector<Ending> endings,
                         RunBuilder& run) {
  const auto end_of = [&](const Ending& ending) { return run.end_of(ending.slice); };
  std::erase_if(endings,
                [&](const Ending& ending) { return run.builder[ending.slice].incomplete; });
  std::ranges::stable_sort(endings, {}, end_of);
  for (const SliceId wait : waits) {
    const auto later = std::ranges::upper_bound(endings, run.end_of(wait), {}, end_of);
    if (later == endings.begin() || run.builder[wait].incomplete) continue;
    const Ending& last = *std::prev(later);
    if (end_of(last) > run.begin_of(wait) && !run.builder[last.task].wait_ts) {
      link_wait(wait, last.task, last.slice, run);
    }
  }
}

void count_unlinked(size_t calls, RunBuilder& run) {
  run.builder.count("xrt_call_unlinked", static_cast<int64_t>(calls));
}

}  // namespace weft::xrt
