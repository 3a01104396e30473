#include "import/json/producers/gpu/profile.h"

#include <fmt/core.h>

#include <set>

#include "trace/steps.h"

namespace weft::json::gpu {
namespace {

void mark_processes(Recording& recording, const Activities& activities) {
  TraceBuilder& builder = recording.builder;
  std::set<ProcessId> hosts;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Activity activity = activities[id.index()];
    const Track track = builder[builder[id].track_id];
    if (track.utid && (activity == Activity::kHostWork || activity == Activity::kRuntimeCall))
      hosts.insert(track.upid);
  }
  for (const ProcessId host : hosts)
    builder.add(Metadata{recording.text(kWorksInStepsKey), recording.text("1"), host});
}

/// Some drivers do not report the kernels of a graph, and then the device only seems idle.
void warn_of_empty_graphs(Recording& recording, const Activities& activities,
                          std::span<const Launch> launches) {
  TraceBuilder& builder = recording.builder;
  std::vector<bool> has_task(activities.size());
  for (const Launch& launch : launches) {
    if (launch.call) has_task[launch.call.index()] = true;
  }
  int64_t all = 0;
  int64_t empty = 0;
  std::string_view name;
  for (const SliceId id : builder.table<Slice>().ids()) {
    if (activities[id.index()] != Activity::kRuntimeCall) continue;
    const Slice call = builder[id];
    // A runtime's call may hold the driver's.
    if (call.parent_id && activities[call.parent_id.index()] == Activity::kRuntimeCall) continue;
    if (builder[call.name].find("GraphLaunch") == std::string_view::npos) continue;
    name = builder[call.name];
    ++all;
    if (!has_task[id.index()]) ++empty;
  }
  if (empty == 0) return;
  builder.count("graph_without_kernels", empty);
  builder.warn(fmt::format(
      "{} of {} {} calls have no kernels in the trace, so the device's use is a lower bound", empty,
      all, name));
}

}  // namespace

void rebuild(Recording& recording, const Activities& activities, const StepMarks& marks) {
  mark_processes(recording, activities);
  const Steps steps(recording, activities, marks);
  const std::vector<Launch> launches = add_tasks(recording, activities, steps);
  add_stream_waits(recording, activities, launches);
  add_host_waits(recording, activities, launches);
  mark_collectives(recording, launches);
  warn_of_empty_graphs(recording, activities, launches);
}

}  // namespace weft::json::gpu
