#include <fmt/core.h>

#include <algorithm>

#include "import/json/producers/gpu/profile.h"
#include "trace/passes.h"

namespace weft::json::gpu {
namespace {

struct Step {
  SliceId slice;
  StepName name;
  /// How many slices begin in it, besides waits and Python's.
  size_t work = 0;
};

/// The outermost, by process.
std::map<ProcessId, std::vector<Step>> find_steps(const TraceBuilder& builder,
                                                  const Activities& activities,
                                                  const StepMarks& marks) {
  std::map<ProcessId, std::vector<Step>> steps;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Activity activity = activities[id.index()];
    const Slice slice = builder[id];
    const Track track = builder[slice.track_id];
    if (!track.utid || (activity != Activity::kHostWork && activity != Activity::kRuntimeCall))
      continue;
    std::vector<Step>& known = steps[track.upid];
    const Slice last = known.empty() ? Slice{.ts = kMinTimestamp} : builder[known.back().slice];
    const std::optional<StepName> name = marks.step_of(slice);
    if (name && (slice.track_id != last.track_id || slice.ts + slice.dur > last.ts + last.dur)) {
      known.push_back({id, *name});
    } else if (slice.ts < last.ts + last.dur && !is_synchronising(builder[slice.name])) {
      ++known.back().work;
    }
  }
  std::erase_if(steps, [](const auto& entry) { return entry.second.empty(); });
  return steps;
}

/// A profiler opens a step as the one before ends, and closes it wherever it is stopped.
bool is_last_cut(std::span<const Step> steps) {
  return steps.size() > 1 &&
         std::ranges::all_of(steps.first(steps.size() - 1),
                             [&](const Step& step) { return 2 * steps.back().work < step.work; });
}

}  // namespace

Steps::Steps(Recording& recording, const Activities& activities, const StepMarks& marks)
    : recording_(recording) {
  TraceBuilder& builder = recording.builder;
  auto found = find_steps(builder, activities, marks);
  std::vector<Stint> stints;
  for (auto& [process, steps] : found) {
    if (is_last_cut(steps)) {
      steps.pop_back();
      builder.count("last_step_cut");
    }
    const std::string whose =
        found.size() == 1 ? "" : fmt::format(" of pid {}", builder[process].pid.value_or(0));
    for (const auto& [id, name, work] : steps) {
      const Slice slice = builder[id];
      const ThreadId thread = builder[slice.track_id].utid;
      const FrameId frame =
          builder.add(Frame{.stream = recording.text(std::string(name.stream) + whose),
                            .number = name.number,
                            .ts = slice.ts,
                            .dur = slice.incomplete ? MaybeInt() : slice.dur,
                            .begin_utid = thread,
                            .end_utid = thread});
      stints.push_back({slice.ts, slice.dur, slice.track_id, frame.index()});
      frames_[process].push_back(frame);
    }
  }
  for (const Stint& stint :
       divide_steps(stints, builder.table<Slice>(), builder.table<Track>(), marks.begins_pass)) {
    builder.add(FrameScope{stint.ts, stint.dur, stint.track, FrameId(stint.step)});
    if (stint.track != stints[stint.step].track) builder.count(marks.pass_guess);
  }
  // The slices around a pass lie in no single scope.
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Track track = builder[builder[id].track_id];
    const FrameId frame = track.utid ? at(track.upid, builder[id].ts) : FrameId();
    if (frame && builder[frame].begin_utid == track.utid) builder.at<&Slice::frame_id>(id) = frame;
  }
}

FrameId Steps::at(ProcessId process, Timestamp ts) const {
  const auto found = frames_.find(process);
  if (found == frames_.end()) return {};
  const Table<Frame>& frames = recording_.builder.table<Frame>();
  const auto later =
      std::ranges::upper_bound(found->second, ts, {}, [&](FrameId id) { return frames[id].ts; });
  if (later == found->second.begin()) return {};
  const Frame frame = frames[*std::prev(later)];
  return !frame.dur || ts < frame.ts + *frame.dur ? *std::prev(later) : FrameId();
}

}  // namespace weft::json::gpu
