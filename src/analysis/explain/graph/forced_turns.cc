#include "analysis/explain/graph/forced_turns.h"

#include <set>

#include "analysis/explain/graph/spells.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// A sleep that a timer ended, and right after which a thread that had been busy gave way.
struct Meeting {
  Id<ThreadState> spell;
  Duration dur = 0;
  /// The other thread, if it did not have to wake this one.
  ThreadId silent_holder;
};

/// The sleep from which the thread came to `ts` with a brief run, unless a thread ended that.
Id<ThreadState> spell_before(const Index& index, ThreadId thread, Timestamp ts) {
  Duration worked = 0;
  for (const Id<ThreadState> id :
       std::views::reverse(index.states.before(thread.index(), ts)) | std::views::take(8)) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) worked += std::min(row.dur, ts - row.ts);
    if (row.waker_utid || state == RunState::kInIo || worked > kLongestPoll) break;
    if (state == RunState::kAsleep) return worked > 0 ? id : Id<ThreadState>();
  }
  return {};
}

/// Whether the thread had only just come back from another sleep, in the same slice and turn.
bool follows_a_sleep(const Index& index, const ThreadState& spell) {
  const Id<ThreadState> id = spell_before(index, spell.utid, spell.ts);
  return id && index.trace.thread_states[id].ts >=
                   std::max(index.slice_at(spell.utid, spell.ts).from,
                            index.turns.at(spell.utid.index(), spell.ts).from);
}

/// Whether, having woken `other` at `ts`, the thread at once began to wait for it.
bool waits_in_return(const Index& index, ThreadId thread, ThreadId other, Timestamp ts) {
  for (const Id<ThreadState> id : index.states.since(thread.index(), ts) | std::views::take(4)) {
    const ThreadState row = index.trace.thread_states[id];
    if (index.state_of(row) != RunState::kAsleep) continue;
    const std::optional<ThreadState> wake = index.states.after(row);
    return wake && wake->waker_utid == other &&
           index.states.times_between(thread, ts, row.ts)[RunState::kRunning] <= kLongestPoll;
  }
  return false;
}

bool was_busy_through(const Index& index, ThreadId thread, Id<ThreadState> id) {
  if (!id) return false;
  const ThreadState spell = index.trace.thread_states[id];
  if (spell.dur <= kLongestPoll || spell.dur > kLongestTimeSlice) return false;
  const StateTimes times = index.states.times_between(thread, spell.ts, spell.ts + spell.dur);
  return times[RunState::kRunning] + times[RunState::kRunnable] >= spell.dur - spell.dur / 10;
}

/// Either thread may have come from a spell: the one that slept, or the one that woke it.
void note_meetings(const Index& index, const ThreadState& sleep, ThreadId waker,
                   std::vector<Meeting>& meetings) {
  const Table<ThreadState>& table = index.trace.thread_states;
  // A longer wait for such a lock would have timed out.
  if (sleep.dur > kLongestTimeSlice) return;
  const Timestamp woke = sleep.ts + sleep.dur;
  // The new holder lets the old one go on before it sleeps again.
  if (const auto id = spell_before(index, waker, sleep.ts);
      was_busy_through(index, sleep.utid, id) &&
      index.states.times_between(waker, sleep.ts, woke)[RunState::kAsleep] == 0) {
    meetings.push_back({id, table[id].dur, sleep.utid});
  }

  const Id<ThreadState> id = spell_before(index, sleep.utid, sleep.ts);
  if (!was_busy_through(index, waker, id)) return;
  // A holder that is in a long call gives way only after that.
  if (index.states.times_between(waker, sleep.ts, woke)[RunState::kRunning] <= kLongestPoll ||
      (follows_a_sleep(index, table[id]) && waits_in_return(index, waker, sleep.utid, woke))) {
    meetings.push_back({id, table[id].dur});
  }
}

/// How often the thread began to sleep for that long, once or several times in a row.
size_t count_attempts(const Index& index, ThreadId thread, Duration time_out) {
  const Table<ThreadState>& table = index.trace.thread_states;
  return std::ranges::count_if(index.states.all(thread.index()), [&](Id<ThreadState> id) {
    const ThreadState row = table[id];
    if (!is_time_out(row.dur, time_out) || index.state_of(row) != RunState::kAsleep) return false;
    const std::optional<ThreadState> wake = index.states.after(row);
    const Id<ThreadState> earlier = spell_before(index, thread, row.ts);
    return wake && !wake->waker_utid && !(earlier && is_time_out(table[earlier].dur, time_out));
  });
}

/// A lock has one time-out, and that mostly gets it. After a poll, or a sleep for its own sake,
/// another thread gives way only now and then.
Duration find_time_out(const Index& index, std::span<const Meeting> meetings) {
  if (meetings.size() < kLeastSightings) return 0;
  std::vector<Duration> lengths;
  for (const Meeting& meeting : meetings) lengths.push_back(meeting.dur);
  const Duration time_out = percentile(std::span(lengths), 50);
  std::set<Id<ThreadState>> spells;
  std::set<ThreadId> waiters;
  for (const Meeting& meeting : meetings) {
    if (!is_time_out(meeting.dur, time_out)) continue;
    spells.insert(meeting.spell);
    waiters.insert(index.trace.thread_states[meeting.spell].utid);
  }
  size_t attempts = 0;
  for (const ThreadId waiter : waiters) attempts += count_attempts(index, waiter, time_out);
  return spells.size() >= kLeastSightings && 2 * spells.size() >= attempts ? time_out : 0;
}

}  // namespace

ForcedTurns::ForcedTurns(const Index& index) : index_(index) {
  const Trace& trace = index.trace;
  std::map<ProcessId, std::vector<Meeting>> meetings;
  for (const ThreadId thread : trace.threads.ids()) {
    const ProcessId process = trace.threads[thread].upid;
    if (!process || !index.locks.waits.all(thread.index()).empty()) continue;
    const std::span<const Id<ThreadState>> states = index.states.all(thread.index());
    for (size_t i = 1; i < states.size(); ++i) {
      const ThreadId waker = trace.thread_states[states[i]].waker_utid;
      if (!waker || waker == thread || trace.threads[waker].upid != process) continue;
      const ThreadState sleep = trace.thread_states[states[i - 1]];
      if (index.state_of(sleep) == RunState::kAsleep)
        note_meetings(index, sleep, waker, meetings[process]);
    }
  }
  for (const auto& [process, all] : meetings) {
    const Duration time_out = time_outs_[process] = find_time_out(index, all);
    for (const Meeting& meeting : all) {
      if (meeting.silent_holder && is_time_out(meeting.dur, time_out))
        holders_.emplace(meeting.spell, meeting.silent_holder);
    }
  }
}

Duration ForcedTurns::time_out_of(ThreadId thread) const {
  const auto found = time_outs_.find(index_.trace.threads[thread].upid);
  return found == time_outs_.end() ? 0 : found->second;
}

ThreadId ForcedTurns::holder_after(Id<ThreadState> sleep) const {
  const auto found = holders_.find(sleep);
  return found == holders_.end() ? ThreadId() : found->second;
}

}  // namespace weft::explain
