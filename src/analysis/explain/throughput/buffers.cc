#include "analysis/explain/throughput/buffers.h"

#include <fmt/core.h>

#include <map>

#include "analysis/explain/graph/readiness.h"

namespace weft::explain {
namespace {

/// The waits of one task name for another's earlier frames.
struct BufferWaits {
  size_t count = 0;
  int64_t buffers = 0;
  StringId device;
  Duration position = 0;
};
using WaitsByNames = std::map<std::pair<StringId, StringId>, BufferWaits>;

/// Tasks of which each started when the one before it let it.
struct Chain {
  Timestamp from;
  WaitsByNames waits;

  /// A wait that comes once may only lengthen a frame. One that leads to itself again sets the
  /// pace.
  bool is_cycle() const {
    return std::ranges::any_of(waits, [](const auto& entry) { return entry.second.count > 1; });
  }
};

void note_buffer_wait(const Index& index, const TaskRun& run, TaskId awaited, Chain& chain) {
  const std::span<const UnitId> frames = index.units.of_task[run.task_id.index()];
  const UnitId earlier = frames.empty() ? UnitId() : index.frame_ahead(awaited, frames.front());
  const StringId writer = index.trace.tasks[run.task_id].name;
  const StringId reader = index.trace.tasks[awaited].name;
  if (!earlier || writer == reader) return;
  const Unit frame = index.units[frames.front()];
  BufferWaits& waits = chain.waits[{writer, reader}];
  waits = {waits.count + 1, frame.number - index.units[earlier].number, run.device,
           run.ts - frame.begin()};
}

/// Back from `task` to one that waited only to be submitted, or to `limit`.
Chain follow_waits(const Index& index, TaskId task, Timestamp limit) {
  Chain chain{kMaxTimestamp};
  while (task && chain.from > limit) {
    const auto runs = index.task_runs.all(task.index());
    if (runs.empty() || index.trace.task_runs[runs.front()].ts >= chain.from) break;
    const TaskRun run = index.trace.task_runs[runs.front()];
    chain.from = run.ts;
    const Readiness ready = readiness_of(index, run);
    if (ready.released < ready.ts()) break;
    if (ready.is_dependency) note_buffer_wait(index, run, ready.awaited, chain);
    task = ready.awaited;
  }
  return chain;
}

}  // namespace

std::vector<Resource> find_limiting_buffers(const Index& index, std::span<const UnitId> frames,
                                            Interval bounds) {
  if (index.trace.task_deps.empty()) return {};
  WaitsByNames all;
  Duration in_cycles = 0;
  Timestamp reached = kMaxTimestamp;
  for (const UnitId frame : std::views::reverse(frames)) {
    const WorkList work = index.work_of(frame);
    const auto backward = std::views::reverse(std::span(work.begin(), work.end()));
    const auto last = std::ranges::find_if(backward, [](const Work& one) { return !!one.task; });
    if (last == backward.end() || last->end > reached) continue;
    const Chain chain = follow_waits(index, last->task, bounds.from);
    reached = std::min(reached, chain.from);
    if (!chain.is_cycle()) continue;
    in_cycles += Interval{chain.from, last->end}.clipped_to(bounds).length();
    for (auto [names, waits] : chain.waits) {
      waits.count += all[names].count;
      all[names] = waits;
    }
  }
  if (in_cycles <= bounds.length() / 2) return {};

  size_t most = 0;
  for (const auto& [names, waits] : all) most = std::max(most, waits.count);
  const auto& strings = index.trace.strings;
  std::vector<Resource> buffers;
  for (const auto& [names, waits] : all) {
    if (2 * waits.count < most) continue;
    buffers.push_back(
        {.type = Resource::Type::kBuffers,
         .name = fmt::format("{} to {}", strings[names.first], strings[names.second]),
         .host = strings[waits.device],
         .members = static_cast<size_t>(std::max<int64_t>(waits.buffers, 1)),
         .used = static_cast<double>(in_cycles) / static_cast<double>(bounds.length()),
         .position = static_cast<double>(waits.position)});
  }
  std::ranges::stable_sort(buffers, {}, &Resource::position);
  return buffers;
}

}  // namespace weft::explain
