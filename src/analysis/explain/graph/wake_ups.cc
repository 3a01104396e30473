// The waits that the kernel's events show.
#include <map>
#include <utility>

#include "analysis/explain/graph/forced_turns.h"
#include "analysis/explain/graph/graph.h"
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/graph/spells.h"
#include "analysis/explain/python/waits.h"
#include "analysis/explain/stops.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

using States = std::span<const Id<ThreadState>>;

/// A lock such as Python's GIL is taken by waits that time out and begin again. These are the ones
/// before the last.
struct TimeOuts {
  Timestamp since;
  Duration first = 0;
  Duration shortest = 0;
  int count = 0;
};

/// Whether the sleep is part of a wait whose holders are stated, so that nothing need be inferred.
bool is_stated(const Index& index, const ThreadState& sleep) {
  const SliceId wait = index.locks.wait_around(sleep);
  return wait && !index.locks.releases_during(wait).empty();
}

/// `states` end with the last wait.
TimeOuts find_time_outs(const Index& index, const ForcedTurns& forced, States states) {
  const ThreadState last = index.trace.thread_states[states.back()];
  const Duration time_out = forced.time_out_of(last.utid);
  TimeOuts found{last.ts, 0, last.dur};
  // Where the lock's time-out is known, the wait began with one. Before that, the thread slept.
  std::optional<TimeOuts> since_time_out;
  if (is_time_out(last.dur, time_out)) since_time_out = found;
  const bool is_known_lock = is_lock_wait(index, last);
  Duration worked = 0;
  Timestamp floor = kMinTimestamp;
  for (const Id<ThreadState> id : std::views::reverse(states.first(states.size() - 1))) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) worked += row.dur;
    if (row.waker_utid || state == RunState::kInIo || worked > kLongestPoll) break;
    if (state != RunState::kAsleep) continue;
    if (is_stated(index, row)) break;
    if (found.count == 0) {
      // One wait is within one slice, and one turn.
      const Timestamp end = last.ts + last.dur;
      floor = std::max(index.slice_at(last.utid, end).from,
                       index.turns.at(last.utid.index(), end).from);
    }
    // The last wait may have been cut short, and the others are alike, but for late timers.
    // Where stacks show the lock, they say it better.
    const bool fits = is_known_lock      ? is_lock_wait(index, row)
                      : found.count == 0 ? last.dur / 2 < row.dur
                                         : are_even(row.dur, found.first);
    if (!fits || row.ts < floor || forced.holder_after(id)) break;
    const Duration shortest = found.count == 0 ? row.dur : std::min(row.dur, found.shortest);
    found = {row.ts, row.dur, shortest, found.count + 1};
    worked = 0;
    if (is_time_out(row.dur, time_out)) {
      since_time_out = found;
    } else if (since_time_out && row.dur < time_out) {
      break;
    }
  }
  return is_known_lock ? found : since_time_out.value_or(found);
}

class WakeUps {
 public:
  explicit WakeUps(const Index& index)
      : index_(index),
        forced_(index),
        table_(index.trace.thread_states),
        woken_(index.trace.threads.size()) {}

  void link(Edges& edges) {
    for (const ThreadId thread : index_.trace.threads.ids()) {
      link_start(thread, edges);
      link_wakers(thread, edges);
      link_requests_served_in_place(thread, edges);
    }
    if (locks_.empty()) return;

    for (const ThreadId thread : index_.trace.threads.ids()) find_missed_releases(thread);
    // A thread that polls meets a mutex now and then, and is woken from that.
    std::erase_if(locks_, [](const auto& site) {
      return site.second.unwoken > kMostMissedForOneWoken * site.second.woken;
    });
    add_lone_spells(edges);
    for (size_t i = 0, known = edges.size(); i < known; ++i) {
      if (edges[i].rule == Rule::kTimedWaits) link_earlier_holders(i, edges);
    }
    for (const auto& [site, lock] : locks_)
      edges.insert(edges.end(), lock.missed.begin(), lock.missed.end());
  }

 private:
  /// Where threads wait: their role, and the name of the slice.
  using Site = std::pair<uint32_t, StringId>;

  struct Lock {
    Duration time_out = 0;
    /// The threads that have ended such waits.
    std::vector<ThreadId> holders;
    size_t woken = 0;
    /// How many even spells in a row ended with no waker, and those of them that fit the time-out.
    size_t unwoken = 0;
    Edges missed;
  };

  Site site_of(ThreadId thread, Timestamp ts) const {
    const SliceId slice = index_.slice_at(thread, ts).id;
    return {index_.role_of(thread), slice ? index_.trace.slices[slice].name : StringId()};
  }

  void link_start(ThreadId id, Edges& edges) const {
    const Thread thread = index_.trace.threads[id];
    const States states = index_.states.all(id.index());
    if (!thread.parent_utid || !thread.start_ts || states.empty()) return;
    const Timestamp first = table_[states.front()].ts;
    edges.push_back({.from = {{thread.parent_utid}, first},
                     .to = {{id}, first},
                     .since = kMinTimestamp,
                     .rule = Rule::kThreadStart});
  }

  void link_wakers(ThreadId thread, Edges& edges) {
    const States states = index_.states.all(thread.index());
    const size_t first = edges.size();
    for (size_t i = 1; i < states.size(); ++i) {
      const ThreadId holder = forced_.holder_after(states[i - 1]);
      const ThreadId waker = holder ? holder : table_[states[i]].waker_utid;
      if (!waker || waker == thread) continue;
      const ThreadState wake = table_[states[i]];
      const ThreadState sleep = table_[states[i - 1]];
      // Whoever ends a wait for the disk only brings the news.
      if (index_.state_of(sleep) != RunState::kAsleep || sleep.ts + sleep.dur != wake.ts) continue;
      // Nor did a stopped thread wait for the work of the one that let it go on.
      if (is_stopped(index_.trace, sleep) || is_stated(index_, sleep)) continue;

      Edge edge{.from = {{waker}, wake.ts},
                .to = {{thread}, wake.ts},
                .since = sleep.ts,
                .rule = wake.woken_by == WakeSource::kInterrupt ? Rule::kSocket : Rule::kWakeUp};
      // One spell may be a sleep for its own sake, unless its length is known as a lock's.
      const TimeOuts earlier = find_time_outs(index_, forced_, states.first(i));
      if (holder || earlier.count > (is_lock_wait(index_, sleep) ? 0 : 1) ||
          is_time_out(earlier.first, forced_.time_out_of(thread))) {
        edge.since = earlier.since;
        edge.rule = Rule::kTimedWaits;
        Lock& lock =
            locks_.try_emplace(site_of(thread, wake.ts), Lock{earlier.shortest}).first->second;
        ++lock.woken;
        if (lock.holders.size() < kNearestWork && std::ranges::count(lock.holders, waker) == 0)
          lock.holders.push_back(waker);
      } else if (earlier.count == 1) {
        lone_spells_.emplace_back(edges.size(), earlier);
      }
      edges.push_back(edge);
    }
    woken_[thread.index()] = {first, edges.size() - first};
  }

  void add_lone_spells(Edges& edges) const {
    for (const auto& [position, spell] : lone_spells_) {
      Edge& edge = edges[position];
      const auto lock = locks_.find(site_of(edge.to.lane.thread, edge.to.ts));
      if (lock == locks_.end() || !is_time_out(spell.first, lock->second.time_out)) continue;
      edge.since = spell.since;
      edge.rule = Rule::kTimedWaits;
    }
  }

  /// The last few of the thread's wake-ups after `from`, up to `to`.
  auto wake_ups_of(ThreadId thread, Timestamp from, Timestamp to, const Edges& edges) const {
    const auto [first, count] = woken_[thread.index()];
    return std::views::reverse(edges_until(std::span(edges).subspan(first, count), to)) |
           std::views::take(kNearestWork) |
           std::views::take_while([from](const Edge& edge) { return edge.to.ts > from; });
  }

  /// The thread that took `cpu` at `ts`, having just been woken by `thread`.
  ThreadId displaced_by(ThreadId thread, CpuId cpu, Timestamp ts) const {
    const Id<Sched> next = index_.sched.at(cpu.index(), ts + 1).id;
    const ThreadId other = next ? index_.trace.sched[next].utid : ThreadId();
    const States states = index_.states.before(other.index(), ts);
    if (states.empty()) return {};
    const ThreadState wake = table_[states.back()];
    return wake.waker_utid == thread && ts - wake.ts < kLongestPoll ? other : ThreadId();
  }

  /// A server that is woken by a request often takes its client's CPU, before the client has begun
  /// to wait. That is a wait for the server, if the client does wait for it in other such slices.
  void link_requests_served_in_place(ThreadId thread, Edges& edges) const {
    const States states = index_.states.all(thread.index());
    for (size_t i = 1; i < states.size(); ++i) {
      const ThreadState row = table_[states[i]];
      if (row.dur < kLongestPoll || index_.state_of(row) != RunState::kRunnable) continue;
      const ThreadState run = table_[states[i - 1]];
      if (index_.state_of(run) != RunState::kRunning) continue;
      const ThreadId server = displaced_by(thread, run.cpu, row.ts);
      const Site site = server ? site_of(thread, row.ts) : Site();
      if (!site.second) continue;

      int waits = 0;
      Rule rule{};
      for (const Edge& edge : wake_ups_of(thread, kMinTimestamp, row.ts, edges)) {
        if (edge.from.lane.thread != server || site_of(thread, edge.to.ts) != site) continue;
        ++waits;
        rule = edge.rule;
      }
      if (waits < kLeastWaitsOfAHabit) continue;
      const Timestamp served = busy_until(server, row.ts, row.ts + row.dur);
      edges.push_back(
          {.from = {{server}, served}, .to = {{thread}, served}, .since = row.ts, .rule = rule});
    }
  }

  /// When the thread next blocks, but no later than `to`.
  Timestamp busy_until(ThreadId thread, Timestamp from, Timestamp to) const {
    for (const Id<ThreadState> id :
         index_.states.since(thread.index(), from) | std::views::take(kMostUnevenStates)) {
      const ThreadState row = table_[id];
      const RunState state = index_.state_of(row);
      if (row.ts >= to || state == RunState::kAsleep || state == RunState::kInIo) break;
      from = row.ts + row.dur;
    }
    return std::min(from, to);
  }

  /// Such a lock is not handed on in order. If the waker began to wait for it later than this
  /// thread, then until it got the lock, both waited for the holder before.
  void link_earlier_holders(size_t position, Edges& edges) const {
    for (int length = 0; length < kLongestChain; ++length) {
      const Edge edge = edges[position];
      const ThreadId holder = edge.from.lane.thread;
      auto waits = wake_ups_of(holder, edge.since, edge.from.ts, edges);
      if (waits.begin() == waits.end()) return;
      const Edge wait = *waits.begin();
      const ThreadId earlier = wait.from.lane.thread;
      if (wait.since <= edge.since || earlier == edge.to.lane.thread ||
          !locks_.contains(site_of(holder, wait.to.ts))) {
        return;
      }
      // If it had woken that thread itself, it was waiting for an answer.
      for (const Edge& request : wake_ups_of(earlier, edge.since, wait.to.ts, edges)) {
        if (request.from.lane.thread == holder) return;
      }
      edges[position].since = wait.to.ts;
      position = edges.size();
      edges.push_back({.from = wait.from,
                       .to = {edge.to.lane, wait.to.ts},
                       .since = edge.since,
                       .rule = Rule::kTimedWaits});
    }
  }

  /// A lock that is released between two waits wakes no one. Where others of the thread's waits are
  /// for a lock, so are time-outs that end with no waker.
  void find_missed_releases(ThreadId thread) {
    const States states = index_.states.all(thread.index());
    // The waits from here on are accounted for.
    Timestamp done = kMaxTimestamp;
    Timestamp next_sleep = kMaxTimestamp;
    for (size_t end = states.size(); end-- > 1;) {
      const ThreadState sleep = table_[states[end - 1]];
      if (index_.state_of(sleep) != RunState::kAsleep) continue;
      const Timestamp latest = std::exchange(next_sleep, sleep.ts);
      if (sleep.ts >= done || is_stated(index_, sleep)) continue;
      const TimeOuts earlier = find_time_outs(index_, forced_, states.first(end));
      done = earlier.since;
      if (table_[states[end]].waker_utid || forced_.holder_after(states[end - 1]) ||
          earlier.count == 0 || !are_even(sleep.dur, earlier.first)) {
        continue;
      }
      const Duration time_out = forced_.time_out_of(thread);
      if (time_out != 0 && !is_time_out(sleep.dur, time_out)) continue;
      const Timestamp woke = sleep.ts + sleep.dur;
      const auto lock = locks_.find(site_of(thread, woke));
      if (lock == locks_.end() || !are_even(sleep.dur, lock->second.time_out)) continue;
      ++lock->second.unwoken;
      if (!is_time_out(std::min(sleep.dur, earlier.shortest), lock->second.time_out)) continue;
      const Timestamp looked = std::min(latest, last_look(states.subspan(end)));
      const Moment release = find_release(lock->second.holders, thread, earlier, woke, looked);
      lock->second.missed.push_back({.from = release,
                                     .to = {{thread}, release.ts},
                                     .since = earlier.since,
                                     .rule = Rule::kTimedWaits});
    }
  }

  /// By when a thread that has woken has tried the lock, given its states from then on.
  Timestamp last_look(States states) const {
    Timestamp ts = table_[states.front()].ts;
    Duration left = kLongestPoll;
    for (const Id<ThreadState> id : states | std::views::take(kMostUnevenStates)) {
      const ThreadState row = table_[id];
      const bool is_running = index_.state_of(row) == RunState::kRunning;
      if (is_running && row.dur >= left) return row.ts + left;
      if (is_running) left -= row.dur;
      ts = row.ts + row.dur;
    }
    return ts;
  }

  /// The holder that was in one slice since the first spell, and left it as the last one ended.
  /// There is no lane if none did.
  Moment find_release(std::span<const ThreadId> holders, ThreadId waiter, const TimeOuts& spells,
                      Timestamp woke, Timestamp looked) const {
    for (const ThreadId holder : holders) {
      const SliceId slice = index_.slice_at(holder, spells.since + spells.first).id;
      const Timestamp end = slice ? index_.slices.end_of(slice) : kMaxTimestamp;
      if (holder != waiter && end >= woke - kLongestPoll && end <= looked)
        return {{holder}, std::min(end, woke)};
    }
    return {{}, woke};
  }

  const Index& index_;
  const ForcedTurns forced_;
  const Table<ThreadState>& table_;
  /// By thread, the position and number of the edges from its wakers.
  std::vector<std::pair<size_t, size_t>> woken_;
  /// Where timed waits have been seen.
  std::map<Site, Lock> locks_;
  /// By the position of an edge, the one time-out before it. It counts if the site is a lock's.
  std::vector<std::pair<size_t, TimeOuts>> lone_spells_;
};

}  // namespace

void link_wake_ups(const Index& index, Edges& edges) { WakeUps(index).link(edges); }

}  // namespace weft::explain
