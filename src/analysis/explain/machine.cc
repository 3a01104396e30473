#include "analysis/explain/machine.h"

#include "analysis/explain/index.h"
#include "analysis/percentile.h"

namespace weft::explain {

double value_of(const Counter& sample) {
  return std::visit([](auto value) { return static_cast<double>(value); }, sample.value);
}

Machine::Machine(const Index& index) {
  const Trace& trace = index.trace;
  const StringId cpufreq = trace.strings.find("cpufreq");
  frequencies = Timeline(trace.counters, cpufreq ? index.cpu_count : 0, [&](const Counter& row) {
    const Track track = trace.tracks[row.track_id];
    return track.category == cpufreq ? track.cpu.index() : SIZE_MAX;
  });
  if (frequencies.empty()) return;
  std::vector<double> seen;
  const Table<Turn>& turns = index.units.turns;
  for (size_t i = 0; i < turns.size(); i += 1 + turns.size() / 4096) {
    const Turn turn = turns[TurnId(i)];
    const Id<ThreadState> state = index.states.at(turn.thread.index(), turn.ts + 1).id;
    if (!state) continue;
    const auto samples = frequencies.before(trace.thread_states[state].cpu.index(), turn.ts + 1);
    if (!samples.empty()) seen.push_back(value_of(trace.counters[samples.back()]));
  }
  if (!seen.empty()) usual_frequency = percentile(std::span(seen), 50);
}

}  // namespace weft::explain
