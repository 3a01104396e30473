#include "analysis/explain/path/path.h"

#include "analysis/explain/path/path_finder.h"
#include "analysis/explain/path/tasks.h"
#include "analysis/explain/path/threads.h"

namespace weft::explain {
namespace {

/// If many frames that last about as long begin during the first half of its time until `end`,
/// about how many; otherwise 0. Those of quicker streams lie between them, so it counts a sample.
size_t crowd_around(const Units& units, UnitId id, Timestamp end) {
  const Unit unit = units[id];
  const Duration dur = std::max(unit.dur, end - unit.ts);
  size_t crowd = 0;
  for (size_t more = kCrowd; id.index() + more < units.all.size(); more *= 2) {
    if (units.all[id.index() + more].ts >= unit.ts + dur / 2) break;
    size_t alike = 0;
    for (size_t back = 0; back < kCrowd; ++back) {
      const Unit later = units.all[id.index() + more - back];
      if (later.dur > dur / 4 || later.status == FrameStatus::kIncomplete) ++alike;
    }
    crowd = std::max(crowd, more * alike / kCrowd);
  }
  return crowd >= kCrowd ? crowd : 0;
}

}  // namespace

void PathFinder::follow(Lane lane, Timestamp floor) {
  ThreadId last_thread = lane.thread;
  for (int idle_hops = 0; trail_.now() > floor;) {
    const Timestamp before = trail_.now();
    if (lane.thread) last_thread = lane.thread;
    if (!lane) return trail_.add_unknown(floor, Doubt::kMissingData, last_thread);
    if (idle_hops > kMostIdleHops) step_out_of_circle(last_thread, floor);
    if (trail_.now() <= floor) return;
    lane = lane.task ? along_task(lane.task, floor) : along_thread(lane.thread, floor);
    if (!lane) lane.thread = last_thread;
    idle_hops = trail_.now() == before ? idle_hops + 1 : 0;
  }
}

void PathFinder::follow_last_work(Timestamp floor) {
  const Edge* edge = find_hand_over({}).frame;
  if (edge == nullptr) return trail_.add_unknown(floor, Doubt::kMissingData);
  const Timestamp arrived = std::max(floor, edge->from.ts);
  if (const TaskId task = edge->from.lane.task; task && trace_.tasks[task].done_ts) {
    trail_.add_unknown(std::max(arrived, *trace_.tasks[task].done_ts), Doubt::kMissingData);
    add_completion(trail_, arrived, task, {});
  }
  trail_.add_unknown(arrived, Doubt::kMissingData);
  follow(edge->from.lane, floor);
}

void PathFinder::step_out_of_circle(ThreadId thread, Timestamp floor) {
  const auto state = index_.states.at(thread.index(), trail_.now());
  const Timestamp from = std::max(floor, state.from);
  if (!state.id) return trail_.add_unknown(from, Doubt::kMissingData, thread);
  const TurnId turn = index_.turn_for(trail_.unit, thread, trail_.now());
  add_states(trail_, from, {.is_own = bool{turn}, .thread = thread});
}

void begin_path(UnitId unit, Timestamp floor, Timestamp end, Trail& trail) {
  trail.restart(unit, end);
  if (const size_t crowd = crowd_around(trail.index.units, unit, end))
    trail.limit_steps(floor, crowd);
}

void find_path(const Graph& graph, UnitId id, Trail& trail) {
  const Unit unit = trail.index.units[id];
  const ThreadId thread =
      unit.end_track ? trail.index.trace.tracks[unit.end_track].utid : ThreadId();
  begin_path(id, unit.ts, unit.end(), trail);
  if (unit.last_task) return PathFinder(graph, trail).follow({.task = unit.last_task}, unit.ts);
  if (thread) return PathFinder(graph, trail).follow({thread}, unit.ts);
  if (unit.end_track) return add_engine_slices(trail, unit.ts, unit.end_track);
  PathFinder(graph, trail).follow_last_work(unit.ts);
}

void find_path(const Graph& graph, UnitId unit, Moment until, Trail& trail) {
  begin_path(unit, trail.index.units[unit].ts, until.ts, trail);
  PathFinder(graph, trail).follow(until.lane, trail.index.units[unit].ts);
}

}  // namespace weft::explain
