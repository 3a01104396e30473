#include <map>

#include "analysis/summary/summary.h"
#include "trace/query/busy.h"
#include "trace/query/watched.h"

namespace weft {

std::vector<DeviceSummary> summarise_devices(const Trace& trace) {
  struct Use {
    Utilisation time;
    uint64_t runs = 0;
  };
  const Coverage watched = watched_time(trace);
  const Use unused{Utilisation(watched, bounds_of(trace))};
  std::vector<Use> engines(trace.tracks.size(), unused);
  std::map<StringId, Use> devices;
  const auto use_of_device = [&](TrackId engine) -> Use& {
    return devices.try_emplace(trace.tracks[engine].device, unused).first->second;
  };
  for_each_engine_interval(trace, [&](TrackId engine, Interval interval, Id<TaskRun> run) {
    for (Use* use : {&engines[engine.index()], &use_of_device(engine)}) {
      use->time.add(interval);
      if (run) ++use->runs;
    }
  });

  const auto usage_of = [&](StringId name, const Use& use) {
    return Usage{trace.strings[name], use.runs, use.time.busy(), use.time.share()};
  };
  std::vector<DeviceSummary> summaries;
  std::map<StringId, size_t> positions;
  for (const TrackId id : trace.tracks.ids()) {
    const Track track = trace.tracks[id];
    if (track.kind != TrackKind::kEngine) continue;
    const auto [position, is_new] = positions.try_emplace(track.device, summaries.size());
    if (is_new) summaries.push_back({usage_of(track.device, use_of_device(id))});
    summaries[position->second].engines.push_back(usage_of(track.name, engines[id.index()]));
  }
  return summaries;
}

}  // namespace weft
