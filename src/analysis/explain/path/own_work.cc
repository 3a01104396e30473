#include "analysis/explain/path/own_work.h"

#include "analysis/explain/path/cpus.h"
#include "analysis/explain/path/path.h"
#include "analysis/explain/path/tasks.h"

namespace weft::explain {
namespace {

/// What a thread did itself in a turn, whoever it may have waited for.
void add_turn(Trail& trail, const Turn& turn) {
  const Index& index = trail.index;
  while (trail.now() > turn.ts) {
    const auto found = index.states.at(turn.thread.index(), trail.now());
    Kind kind = Kind::kSlice;
    if (found.id) {
      switch (index.state_of(index.trace.thread_states[found.id])) {
        case RunState::kRunning: kind = Kind::kCompute; break;
        case RunState::kRunnable: kind = Kind::kPreempted; break;
        case RunState::kAsleep: kind = Kind::kSleep; break;
        case RunState::kInIo: kind = Kind::kIo; break;
      }
    }
    const Timestamp from = std::max(turn.ts, found.from);
    if (kind == Kind::kPreempted) trail.add(from, {.kind = kind});
    add_slices(trail, from, {.kind = kind, .is_own = true, .thread = turn.thread});
  }
}

}  // namespace

void list_own_work(Trail& trail, UnitId unit) {
  const Index& index = trail.index;
  for (const Work& work : index.work_of(unit)) {
    if (work.turn) {
      const Turn turn = index.units.turns[work.turn];
      // A scope inside another of the same frame adds nothing.
      const auto is_outer = [&](TurnId id) {
        return id < work.turn && index.units.turns[id].unit == unit;
      };
      if (index.turns.at(turn.thread.index(), work.end, is_outer).id) continue;
      begin_path(unit, turn.ts, work.end, trail);
      add_turn(trail, turn);
      trail.flush();
    }
    for (const Id<TaskRun> id : index.task_runs.all(work.task.index())) {
      const TaskRun run = index.trace.task_runs[id];
      begin_path(unit, run.ts, run.ts + run.dur, trail);
      add_run(trail, run.ts, run);
      trail.flush();
    }
  }
}

}  // namespace weft::explain
