#include "analysis/explain/python/jobs.h"

#include "analysis/explain/python/waits.h"

namespace weft::explain {
namespace {

/// The last sleep of the turn that began before `ts`, other than for the GIL.
std::optional<ThreadState> last_rest(const Index& index, const Turn& turn, Timestamp ts) {
  for (const Id<ThreadState> id :
       std::views::reverse(index.states.before(turn.thread.index(), ts)) |
           std::views::take(kMostUnevenStates)) {
    const ThreadState row = index.trace.thread_states[id];
    if (row.ts < turn.ts) break;
    if (index.state_of(row) == RunState::kAsleep && row.dur > kLongestPoll &&
        !is_lock_wait(index, row))
      return row;
  }
  return std::nullopt;
}

/// Whether the job has next to nothing left to do at `ts`, however long it waits for the GIL.
bool is_done_by(const Index& index, const Turn& job, Timestamp ts) {
  const Timestamp end = job.ts + job.dur;
  if (index.states.all(job.thread.index()).empty()) return end - ts <= kLoopReaction;
  const std::optional<ThreadState> rest = last_rest(index, job, end);
  return (!rest || rest->ts + rest->dur <= ts + kLoopReaction) &&
         index.states.times_between(job.thread, ts, end)[RunState::kRunning] <= kPromptReaction;
}

}  // namespace

MaybeTime find_job_hand_over(const Index& index, const Turn& open, Moment pickup) {
  const ThreadId home = index.units[open.unit].begin_thread;
  if (!index.runs_python(home)) return {};
  if (pickup.lane.thread == home)
    return is_done_by(index, open, pickup.ts) ? pickup.ts : MaybeTime();
  if (open.thread != home) return {};
  const std::optional<ThreadState> rest = last_rest(index, open, pickup.ts);
  return rest && rest->ts + rest->dur >= pickup.ts ? rest->ts : pickup.ts;
}

bool is_left_running(const Index& index, const Turn& open, Moment pickup) {
  const Unit unit = index.units[open.unit];
  return index.runs_python(unit.begin_thread) && open.thread != unit.begin_thread &&
         (pickup.lane.thread == unit.begin_thread || open.ts + open.dur > unit.end());
}

std::optional<Edge> find_wait_for_job(const Index& index, const Turn& turn, const Turn& job) {
  if (index.sees_all_threads || !index.runs_python(turn.thread)) return std::nullopt;
  const Timestamp end = job.ts + job.dur;
  const std::optional<ThreadState> rest = last_rest(index, turn, end);
  if (!rest) return std::nullopt;
  const Timestamp woke = rest->ts + rest->dur;
  const bool fits = woke <= end
                        ? woke > job.ts && is_done_by(index, job, woke)
                        : woke - end <= std::min(kLoopReaction, rest->dur / 4) ||
                              waits_for_thread(index.stacks, index.stacks.blocked_in(*rest));
  if (!fits) return std::nullopt;
  return Edge{.from = {{job.thread}, std::min(woke, end)},
              .to = {{turn.thread}, woke},
              .since = rest->ts,
              .rule = Rule::kPolling};
}

}  // namespace weft::explain
