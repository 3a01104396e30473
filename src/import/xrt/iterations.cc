#include "import/xrt/iterations.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

namespace weft::xrt {
namespace {

/// Fewer are no loop, and give no typical one.
constexpr size_t kLeastIterations = 5;

/// A time in which the host always had work outstanding.
struct Burst {
  Timestamp ts;
  Timestamp end;
  ThreadId begin_thread;
  /// None unless a wait ended it.
  ThreadId end_thread;
  /// The first; none if it has only transfers.
  StringId kernel;
  bool has_write = false;
  std::vector<TaskId> tasks;

  void append(const Burst& later) {
    if (later.end > end || (later.end == end && later.end_thread)) end_thread = later.end_thread;
    end = std::max(end, later.end);
    if (!kernel) kernel = later.kernel;
    has_write |= later.has_write;
    tasks.insert(tasks.end(), later.tasks.begin(), later.tasks.end());
  }
};

/// One for each task that is linked to a call, in order of time.
std::vector<Burst> lives_of_tasks(const TraceBuilder& builder) {
  std::vector<MaybeTime> starts(builder.table<Task>().size());
  std::vector<MaybeTime> finishes(builder.table<Task>().size());
  for (const TaskRun run : builder.table<TaskRun>().rows()) {
    if (!starts[run.task_id.index()]) starts[run.task_id.index()] = run.ts;
    finishes[run.task_id.index()] = run.ts + run.dur;
  }
  const StringId write = builder.find_text("write");
  std::vector<Burst> lives;
  for (const TaskId id : builder.table<Task>().ids()) {
    const Task task = builder[id];
    if (!task.submit_utid && !task.done_utid) continue;
    const Timestamp ts = task.submit_ts.value_or(*starts[id.index()]);
    const Timestamp end = task.done_ts.value_or(finishes[id.index()].value_or(ts));
    const bool is_kernel = task.kind == TaskKind::kCompute;
    lives.push_back({ts,
                     std::max(ts, end),
                     task.submit_utid,
                     task.done_utid,
                     is_kernel ? task.name : StringId(),
                     !is_kernel && task.name == write,
                     {id}});
  }
  std::ranges::stable_sort(lives, {}, &Burst::ts);
  return lives;
}

std::vector<Burst> join_overlapping(std::vector<Burst> lives) {
  std::vector<Burst> bursts;
  for (Burst& life : lives) {
    if (!bursts.empty() && life.ts < bursts.back().end) {
      bursts.back().append(life);
    } else {
      bursts.push_back(std::move(life));
    }
  }
  return bursts;
}

/// A kernel's burst, with the writes just before it and the reads just after. A pause as long as
/// the burst itself sets a transfer apart.
std::vector<Burst> find_iterations(std::span<const Burst> bursts) {
  std::vector<Burst> iterations;
  for (size_t i = 0, free = 0; i < bursts.size(); ++i) {
    if (!bursts[i].kernel) continue;
    const Duration longest_pause = bursts[i].end - bursts[i].ts;
    const auto follows_closely = [&](size_t at) {
      return bursts[at].ts - bursts[at - 1].end < longest_pause;
    };
    size_t first = i;
    while (first > free && !bursts[first - 1].kernel && follows_closely(first)) --first;
    while (i + 1 < bursts.size() && !bursts[i + 1].kernel && !bursts[i + 1].has_write &&
           follows_closely(i + 1)) {
      ++i;
    }
    free = i + 1;
    Burst iteration = bursts[first];
    for (const Burst& part : bursts.subspan(first + 1, i - first)) iteration.append(part);
    if (iteration.end_thread) iterations.push_back(std::move(iteration));
  }
  return iterations;
}

}  // namespace

void add_iterations_as_frames(RunBuilder& run) {
  TraceBuilder& builder = run.builder;
  const std::vector<Burst> iterations = find_iterations(join_overlapping(lives_of_tasks(builder)));
  if (iterations.size() < kLeastIterations) return;
  std::map<StringId, int64_t> numbers;
  for (const Burst& iteration : iterations) {
    const Duration dur = iteration.end - iteration.ts;
    const FrameId frame = builder.add(Frame{.stream = iteration.kernel,
                                            .number = numbers[iteration.kernel]++,
                                            .ts = iteration.ts,
                                            .dur = dur,
                                            .begin_utid = iteration.begin_thread,
                                            .end_utid = iteration.end_thread});
    builder.add(FrameScope{iteration.ts, dur, builder.track_of(iteration.end_thread), frame});
    for (const TaskId task : iteration.tasks) builder.at<&Task::frame_id>(task) = frame;
  }
  builder.count("xrt_frame_inferred", std::ssize(iterations));
}

}  // namespace weft::xrt
