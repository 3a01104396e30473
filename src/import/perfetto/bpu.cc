#include "import/perfetto/bpu.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace weft::pftrace {
namespace {

constexpr std::string_view kRunning = "_running";
constexpr size_t kLongestName = 64;

std::string_view name_of(TrackId id, const TraceBuilder& builder) {
  const Track track = builder[id];
  return builder[track.kind == TrackKind::kThread ? builder[track.utid].name : track.name];
}

bool is_running_track(std::string_view name) {
  return name.starts_with("bpu") && name.ends_with(kRunning) && name.size() <= kLongestName;
}

/// "bpu0", for both of its tracks.
std::string core_of(std::string_view track) {
  if (is_running_track(track)) track.remove_suffix(kRunning.size());
  return track.empty() ? "bpu" : to_lower(track.substr(0, kLongestName));
}

}  // namespace

BpuSlices::BpuSlices(TraceBuilder& builder) : builder_(builder) {
  const StringId bpu = builder_.find_text("bpu");
  if (!bpu) return;
  for (const SliceId id : builder_.table<Slice>().ids()) {
    const Slice slice = builder_[id];
    if (slice.dur == 0) continue;
    const std::string_view track = name_of(slice.track_id, builder_);
    // A program may have a category of that name for its own calls.
    const bool is_of_program = builder_[slice.track_id].kind == TrackKind::kThread &&
                               !track.starts_with("BPU") && !track.starts_with("bpu");
    if ((slice.category == bpu && !is_of_program) || is_running_track(track)) {
      slices_.emplace_hint(slices_.end(), id, TaskId());
    }
  }
}

void BpuSlices::assign(SliceId slice, TaskId task) {
  TaskId& owner = slices_[slice];
  if (!owner) owner = task;
}

BpuSlices::FirmwareIds BpuSlices::ids_of(SliceId slice) const {
  FirmwareIds ids;
  const ArgSetId args = builder_[slice].arg_set_id;
  if (!args) return ids;
  for (const Arg arg : builder_.args_of(args)) {
    const auto* number = std::get_if<int64_t>(&arg.value);
    if (number != nullptr && builder_[arg.key] == "uid") ids.uid = *number;
    if (number != nullptr && builder_[arg.key] == "task_id") ids.task_id = *number;
  }
  return ids;
}

void BpuSlices::add_runs() {
  std::vector<std::pair<SliceId, TaskId>> in_order(slices_.begin(), slices_.end());
  // Of two that begin together, the one in a flow tells the other its task.
  std::ranges::stable_sort(in_order, {}, [&](const auto& entry) {
    return std::pair(builder_[entry.first].ts, !entry.second);
  });
  std::set<std::string> cores_with_running;
  for (const auto& [id, task] : in_order) {
    const std::string_view track = name_of(builder_[id].track_id, builder_);
    if (is_running_track(track)) cores_with_running.insert(core_of(track));
  }

  std::map<FirmwareIds, TaskId> latest_with;
  for (auto [id, task] : in_order) {
    const Slice slice = builder_[id];
    const std::string_view track = name_of(slice.track_id, builder_);
    const bool is_run = is_running_track(track) || !cores_with_running.contains(core_of(track));
    const FirmwareIds ids = ids_of(id);
    const bool has_ids = ids.uid || ids.task_id;
    if (!task && has_ids) task = latest_with[ids];
    // The firmware reuses ids, so a task whose result was taken is not the one.
    if (task && !slices_[id] && builder_[task].done_ts.value_or(slice.ts) < slice.ts) task = {};
    if (!task && is_run)
      task = builder_.add<Task>({.name = slice.name, .kind = TaskKind::kCompute});
    if (task && has_ids) {
      latest_with[ids] = task;
      task_ids_.try_emplace(task, ids);
    }
    if (is_run) {
      add_run(id, task, builder_.text(track.empty() ? "BPU" : track));
    } else {
      // Totals go by name and category, and it may have the name of its execution.
      builder_.at<&Slice::category>(id) = builder_.text("bpu.firmware");
    }
  }
}

void BpuSlices::add_run(SliceId id, TaskId task, StringId engine) {
  const Slice slice = builder_[id];
  const StringId device = builder_.text("BPU");
  const TrackId track = builder_.engine_track(device, engine);
  builder_.at<&Slice::track_id>(id) = track;
  builder_.at<&Slice::task_id>(id) = task;
  builder_.add<TaskRun>({task, device, engine, slice.ts, slice.dur, track, slice.incomplete});
}

void BpuSlices::add_ids_of(TaskId task) const {
  const auto known = task_ids_.find(task);
  if (known == task_ids_.end()) return;
  const auto [uid, task_id] = known->second;
  if (uid) builder_.add_arg(builder_.text("uid"), *uid);
  if (task_id) builder_.add_arg(builder_.text("task_id"), *task_id);
}

}  // namespace weft::pftrace
