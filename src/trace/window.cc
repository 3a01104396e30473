#include "trace/window.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/hash_map.h"
#include "trace/await_stacks.h"
#include "trace/machine_facts.h"
#include "trace/reorder.h"
#include "trace/trace.h"

namespace weft {
namespace {

/// A window, in trace time.
struct Edges {
  Timestamp from;
  Timestamp to;
  /// Of the trace, until which a row of unknown length lasts.
  Timestamp end;

  bool touch(Timestamp first, Timestamp last) const { return last >= from && first <= to; }
  template <Timed Row>
  bool touch(const Row& row) const {
    return touch(begin_of(row), begin_of(row) + length_of(row).value_or(end - begin_of(row)));
  }
};

void keep_runs_aside(Trace& trace, const Edges& edges) {
  const StringId runnable = trace.strings.find(kRunnableState);
  const StringId preempted = trace.strings.find(kPreemptedState);
  Edges waits = edges;
  for (const ThreadState row : trace.thread_states.rows()) {
    if ((row.state != runnable && row.state != preempted) || !edges.touch(row)) continue;
    waits.from = std::min(waits.from, row.ts);
    waits.to = std::max(waits.to, row.ts + row.dur);
  }
  // By thread and CPU.
  HashMap<std::array<uint32_t, 2>, Id<Sched>> nearest;
  const auto is_outside = [&](const Sched& row) { return row.utid && !edges.touch(row); };
  for (const Id<Sched> id : trace.sched.ids()) {
    const Sched row = trace.sched[id];
    if (!is_outside(row)) continue;
    Id<Sched>& known = nearest[{row.utid.index(), row.cpu}];
    if (!known || row.ts < edges.from) known = id;
  }
  for (const Id<Sched> id : trace.sched.ids()) {
    const Sched row = trace.sched[id];
    if (is_outside(row) && (waits.touch(row) || nearest[{row.utid.index(), row.cpu}] == id))
      trace.outside.sched.add(row);
  }
}

Trace pick_slices(const Table<Slice>& slices, const Trace& cut, std::span<const StringId> names) {
  Trace picked;
  std::vector<StringId> new_names(cut.strings.size());
  for (const StringId name : names)
    new_names[name.index()] = picked.strings.intern(cut.strings[name]);
  for (const Track track : cut.tracks.rows()) picked.tracks.add({.kind = track.kind});
  for (const Slice slice : slices.rows()) {
    if (!slice.name || !new_names[slice.name.index()]) continue;
    picked.slices.add({.ts = slice.ts,
                       .dur = slice.dur,
                       .name = new_names[slice.name.index()],
                       .track_id = slice.track_id,
                       .incomplete = slice.incomplete});
  }
  return picked;
}

void keep_slices_aside(Trace& trace, const Edges& edges) {
  const auto all = std::make_shared<const Table<Slice>>(std::exchange(trace.slices, {}));
  std::vector<SliceId> kept;
  for (const SliceId id : all->ids()) {
    if (edges.touch((*all)[id])) kept.push_back(id);
  }
  trace.slices.append(kept.size(), [&](size_t index) { return (*all)[kept[index]]; });
  renumber<Slice>(trace, all->size(), kept);
  trace.outside.slices_named = [all](const Trace& cut, std::span<const StringId> names) {
    return pick_slices(*all, cut, names);
  };
}

/// Facts about the machine hold until they change, so the last before the window is kept.
void cut_counters(Trace& trace, const Edges& edges) {
  std::vector<bool> lasts;
  for (const StringId id : trace.tracks.column<&Track::category>()) {
    const std::string_view category = trace.strings[id];
    lasts.push_back(category == machine_facts::kFrequencyCategory ||
                    category == machine_facts::kCoreCategory ||
                    category == machine_facts::kCgroupCategory);
  }
  std::vector<Id<Counter>> at_start(trace.tracks.size());
  for (const Id<Counter> id : trace.counters.ids()) {
    const Counter sample = trace.counters[id];
    if (sample.ts > edges.from || edges.from > edges.end) break;
    if (lasts[sample.track_id.index()]) at_start[sample.track_id.index()] = id;
  }
  filter_ids(trace, trace.counters, [&](Id<Counter> id) {
    return edges.touch(trace.counters[id]) || at_start[trace.counters[id].track_id.index()] == id;
  });
}

/// Keeps the stacks of the samples, and their binaries.
void drop_unused_stacks(Trace& trace) {
  std::vector<bool> callsites(trace.callsites.size());
  for (CallsiteId id : trace.stack_samples.column<&StackSample::callsite_id>()) {
    for (; id && !callsites[id.index()]; id = trace.callsites[id].parent_id)
      callsites[id.index()] = true;
  }
  filter_ids(trace, trace.callsites, [&](CallsiteId id) -> bool { return callsites[id.index()]; });
  std::vector<bool> binaries(trace.binaries.size());
  for (const BinaryId id : trace.callsites.column<&Callsite::binary_id>()) {
    if (id) binaries[id.index()] = true;
  }
  filter_ids(trace, trace.binaries, [&](BinaryId id) -> bool { return binaries[id.index()]; });
}

}  // namespace

void cut_to_window(Trace& trace, const Window& window) {
  if (window.is_whole()) return;
  const Edges edges{window.from ? trace.origin + *window.from : kMinTimestamp,
                    window.to ? trace.origin + *window.to : kMaxTimestamp, trace.end};
  keep_runs_aside(trace, edges);
  if (window.keeps_slices_aside) keep_slices_aside(trace, edges);
  cut_counters(trace, edges);
  for_each_table(trace, [&]<typename Row>(auto, auto, Table<Row>& table) {
    if constexpr (Timed<Row> && !std::is_same_v<Row, Counter>)
      filter_rows(trace, table, [edges](const Row& row) { return edges.touch(row); });
  });
  filter_rows(trace, trace.tasks, [&](const Task& task) {
    const auto [first, last] = life_of(task);
    return first && edges.touch(*first, *last);
  });
  drop_dangling_links(trace);
  drop_unused_args(trace);
  drop_unused_stacks(trace);
  add_await_stacks(trace);

  trace.start = std::clamp(edges.from, trace.start, trace.end);
  trace.end = std::clamp(edges.to, trace.start, trace.end);
}

}  // namespace weft
