#include "trace/passes.h"

#include <algorithm>
#include <map>
#include <utility>

namespace weft {
namespace {

struct Pass {
  Stint stint;
  /// When the step's thread next began something.
  Timestamp resumed = kMaxTimestamp;
};

std::vector<Pass> find_passes(std::span<const Stint> steps, const Table<Slice>& slices,
                              const Table<Track>& tracks,
                              const std::function<bool(const Slice&)>& begins_pass) {
  std::map<ProcessId, std::vector<Stint>> steps_of;
  for (const Stint& step : steps) steps_of[tracks[step.track].upid].push_back(step);

  std::vector<Pass> passes;
  std::vector<std::vector<size_t>> awaited(tracks.size());  // by the step's track
  std::vector<size_t> last_pass(tracks.size(), SIZE_MAX);
  for (const Slice slice : slices.rows()) {
    for (const size_t pass : std::exchange(awaited[slice.track_id.index()], {}))
      passes[pass].resumed = slice.ts;
    const Track track = tracks[slice.track_id];
    if (slice.parent_id || track.kind != TrackKind::kThread) continue;
    const std::vector<Stint>& known = steps_of[track.upid];
    const auto later = std::ranges::upper_bound(known, slice.ts, {}, &Stint::ts);
    if (later == known.begin()) continue;
    const Stint& step = *std::prev(later);
    if (slice.ts >= step.ts + step.dur || slice.track_id == step.track) continue;

    size_t& last = last_pass[slice.track_id.index()];
    if (last != SIZE_MAX && passes[last].stint.step == step.step &&
        passes[last].resumed == kMaxTimestamp) {
      Stint& stint = passes[last].stint;
      stint.dur = std::max(stint.dur, slice.ts + slice.dur - stint.ts);
    } else if (begins_pass(slice)) {
      last = passes.size();
      awaited[step.track.index()].push_back(last);
      passes.push_back({{slice.ts, slice.dur, slice.track_id, step.step}});
    }
  }
  return passes;
}

}  // namespace

std::vector<Stint> divide_steps(std::span<const Stint> steps, const Table<Slice>& slices,
                                const Table<Track>& tracks,
                                const std::function<bool(const Slice&)>& begins_pass) {
  // The first are what is left of each step after its passes so far.
  std::vector<Stint> stints(steps.begin(), steps.end());
  for (const auto& [pass, resumed] : find_passes(steps, slices, tracks, begins_pass)) {
    stints.push_back(pass);
    // A thread that went on so soon did not wait for it.
    if (resumed < pass.ts + pass.dur / 2) continue;
    const Stint rest = stints[pass.step];
    const Timestamp end = rest.ts + rest.dur;
    if (pass.ts > rest.ts) stints.push_back({rest.ts, pass.ts - rest.ts, rest.track, rest.step});
    stints[pass.step].ts = std::clamp(pass.ts + pass.dur, rest.ts, end);
    stints[pass.step].dur = end - stints[pass.step].ts;
  }
  return stints;
}

}  // namespace weft
