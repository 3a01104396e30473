#include "analysis/explain/machine/counters.h"

#include "trace/machine_facts.h"

namespace weft::explain {

double value_of(const Counter& sample) {
  return std::visit([](auto value) { return static_cast<double>(value); }, sample.value);
}

MachineCounters::MachineCounters(const Trace& trace) : trace_(trace) {
  using namespace machine_facts;
  std::vector<bool> is_wanted(trace.tracks.size());
  for (const std::string_view category : {kFrequencyCategory, kCoreCategory, kCgroupCategory}) {
    for (const TrackId track : tracks(category, "")) is_wanted[track.index()] = true;
  }
  if (std::ranges::count(is_wanted, true) == 0) return;
  samples_ = Buckets<Id<Counter>>(trace.tracks.size(), [&](auto add) {
    for (const Id<Counter> id : trace.counters.ids()) {
      const TrackId track = trace.counters[id].track_id;
      if (track && is_wanted[track.index()]) add(track.index(), id);
    }
  });
}

std::vector<TrackId> MachineCounters::tracks(std::string_view category,
                                             std::string_view what) const {
  const StringId wanted = trace_.strings.find(category);
  std::vector<TrackId> found;
  if (!wanted) return found;
  for (const TrackId id : trace_.tracks.ids()) {
    const Track track = trace_.tracks[id];
    if (track.category == wanted && trace_.strings[track.name].ends_with(what)) found.push_back(id);
  }
  return found;
}

std::vector<double> MachineCounters::highest_by_cpu(std::string_view category,
                                                    std::string_view what, size_t cpu_count) const {
  std::vector<double> highest(cpu_count);
  for (const TrackId track : tracks(category, what)) {
    const size_t cpu = trace_.tracks[track].cpu.index();
    if (cpu >= cpu_count) continue;
    for (const Id<Counter> id : samples(track))
      highest[cpu] = std::max(highest[cpu], value_of(trace_.counters[id]));
  }
  return highest;
}

}  // namespace weft::explain
