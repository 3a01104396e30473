#include <fmt/core.h>

#include <algorithm>

#include "import/json/decimal.h"
#include "import/json/producers/kineto.h"

namespace weft::json::kineto {
namespace {

constexpr std::string_view kStepPrefix = "ProfilerStep#";

bool is_backward(std::string_view name) {
  // Before PyTorch 1.10 the engine had no slice around each node.
  return name.starts_with("autograd::engine::") || name.starts_with("torch::autograd::") ||
         name.find("Backward") != std::string_view::npos;
}

}  // namespace

Steps::Steps(Recording& recording, const std::vector<Activity>& activities)
    : recording_(recording) {
  TraceBuilder& builder = recording.builder;
  std::vector<FrameScope> steps;  // by frame
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    const Track track = builder[slice.track_id];
    const std::string_view name = builder[slice.name];
    if (activities[id.index()] != Activity::kHostWork || track.kind != TrackKind::kThread ||
        !name.starts_with(kStepPrefix)) {
      continue;
    }
    const MaybeInt number = parse_integer(name.substr(kStepPrefix.size()));
    if (!number) continue;
    const FrameId frame = builder.add(Frame{.number = *number,
                                            .ts = slice.ts,
                                            .dur = slice.incomplete ? MaybeInt() : slice.dur,
                                            .begin_utid = track.utid,
                                            .end_utid = track.utid});
    steps.push_back({slice.ts, slice.dur, slice.track_id, frame});
    frames_[track.upid].push_back(frame);
  }
  for (const auto& [process, frames] : frames_) {
    const StringId stream =
        recording.text(frames_.size() == 1 ? "ProfilerStep"
                                           : fmt::format("ProfilerStep of pid {}",
                                                         builder[process].pid.value_or(0)));
    for (const FrameId frame : frames) builder.at<&Frame::stream>(frame) = stream;
  }
  add_backward_scopes();
  add_scopes_between_passes(std::move(steps));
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

/// A backward pass runs on threads of its own while the step's thread waits. So a pass, with the
/// hooks that follow it, is over when that thread begins something, and a step that accumulates
/// gradients has several.
void Steps::add_backward_scopes() {
  TraceBuilder& builder = recording_.builder;
  std::vector<Timestamp> last_start(builder.table<Thread>().size());
  std::vector<Id<FrameScope>> last_pass(builder.table<Thread>().size());
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    const Track track = builder[slice.track_id];
    if (track.kind != TrackKind::kThread) continue;
    last_start[track.utid.index()] = slice.ts;
    const FrameId frame = at(track.upid, slice.ts);
    if (!frame) continue;
    if (builder[frame].begin_utid == track.utid) {
      // Those around a pass lie in no single scope.
      builder.at<&Slice::frame_id>(id) = frame;
      continue;
    }
    if (slice.parent_id) continue;

    Id<FrameScope>& pass = last_pass[track.utid.index()];
    const FrameScope scope = pass ? builder[pass] : FrameScope();
    if (scope.frame_id == frame &&
        last_start[builder[frame].begin_utid.index()] < scope.ts + scope.dur) {
      builder.at<&FrameScope::dur>(pass) = std::max(scope.dur, slice.ts + slice.dur - scope.ts);
    } else if (is_backward(builder[slice.name])) {
      pass = builder.add(FrameScope{slice.ts, slice.dur, slice.track_id, frame});
      builder.count("kineto_backward_pass");
    }
  }
}

/// The step's thread hands the frame to each pass, and gets it back.
void Steps::add_scopes_between_passes(std::vector<FrameScope> steps) {
  TraceBuilder& builder = recording_.builder;
  const size_t passes = builder.table<FrameScope>().size();
  for (size_t i = 0; i < passes; ++i) {
    const FrameScope pass = builder[Id<FrameScope>(i)];
    FrameScope& rest = steps[pass.frame_id.index()];
    const Timestamp end = rest.ts + rest.dur;
    if (pass.ts > rest.ts)
      builder.add(FrameScope{rest.ts, pass.ts - rest.ts, rest.track_id, rest.frame_id});
    rest.ts = std::clamp(pass.ts + pass.dur, rest.ts, end);
    rest.dur = end - rest.ts;
  }
  for (const FrameScope& rest : steps) builder.add(rest);
}

}  // namespace weft::json::kineto
