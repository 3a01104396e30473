// How frames come to threads: from other work, from the clock, or back from a branch.
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/replay/waits.h"

namespace weft::explain::replay {
namespace {

/// When each thread last took up a frame.
using LastPickups = std::map<ThreadId, Timestamp>;

/// For each worker, its pool: threads that do nothing but one stage, on frames that others bring.
std::map<ThreadId, ServerId> find_pools(Waits& waits) {
  const Index& index = waits.index;
  std::map<ThreadId, ServerId> pools;
  for (size_t number = 0; number < index.stages.size(); ++number) {
    const Stage& stage = index.stages[number];
    const auto is_worker = [&](ThreadId thread) {
      const MaybeTime start = index.trace.threads[thread].start_ts;
      bool is_plain = !waits.begin_threads.contains(thread) &&
                      (!start || *start <= index.units.all.front().end());
      Timestamp free = kMinTimestamp;
      index.turns.for_each_between(thread.index(), waits.window.from, waits.window.to,
                                   [&](TurnId turn, Timestamp ts, Timestamp end) {
                                     is_plain &= index.stage_number(turn) == number && ts >= free;
                                     free = end;
                                   });
      return is_plain;
    };
    if (stage.threads.size() < 2 || stage.threads.size() == Index::kLargestPool ||
        !std::ranges::all_of(stage.threads, is_worker)) {
      continue;
    }
    const ServerId pool = waits.script.add(Server{.members = stage.threads.size()});
    for (const ThreadId thread : stage.threads) pools[thread] = pool;
  }
  return pools;
}

/// The time before `ts` in which the thread was idle for want of what came `from` there. Nothing if
/// it was busy until then, or held back by others.
std::optional<Wait> find_idle_time(Waits& waits, ThreadId thread, Timestamp ts, Moment from) {
  const Index& index = waits.index;
  const auto turn = index.turns.at(thread.index(), ts);
  if (turn.id) return std::nullopt;
  const Timestamp free = std::max(turn.from, waits.window.from);
  if (!waits.has_states(thread))
    return from.ts > free ? std::optional(Wait{free, ts}) : std::nullopt;

  // A thread that polls, or is woken in vain, sleeps several times.
  std::optional<Wait> idle;
  const auto states = index.states.before(thread.index(), ts);
  Duration worked = 0;
  for (const Id<ThreadState> id : std::views::reverse(states) | std::views::take(kMostIdleStates)) {
    const ThreadState row = index.trace.thread_states[id];
    const Timestamp end = row.ts + row.dur;
    if (end <= free || (idle && worked > kLongestPoll)) break;
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) {
      // One that never sleeps spins.
      if (!idle && row.ts < from.ts && from.ts > free && ts - from.ts <= kSpinReaction &&
          index.slice_at(thread, from.ts).from <= free + kLongestPoll) {
        return Wait{free, ts};
      }
      worked += row.dur;
    }
    if (state != RunState::kAsleep || end > ts) continue;
    const ThreadId waker = index.states.after(row).value_or(ThreadState()).waker_utid;
    const uint32_t role = index.role_of(waker);
    if (idle && waker && role != index.role_of(from.lane.thread) && role != index.role_of(thread))
      break;
    if (!idle && end < from.ts) break;
    if (idle ||
        (waker ? role == index.role_of(from.lane.thread) || from.lane.task : row.ts < from.ts)) {
      idle = {std::max(free, row.ts), idle ? idle->until : end};
    }
    worked = 0;
  }
  return idle;
}

void add_pickup(Waits& waits, Moment to, std::span<const Source> sources, ServerId pool,
                LastPickups& last) {
  const ThreadId thread = to.lane.thread;
  Wait wait =
      find_idle_time(waits, thread, to.ts, sources.back().moment).value_or(Wait{to.ts, to.ts});
  // A thread that only begins or ends frames has no turns to tell one wait from the next.
  if (const auto before = last.find(thread); before != last.end() && before->second < wait.until)
    wait.since = std::max(wait.since, before->second);
  last[thread] = wait.until;
  wait.kind = pool ? Wait::Kind::kWorker : Wait::Kind::kNeed;
  wait.server = pool;
  for (const Source& source : sources) {
    wait.source = source;
    waits.add(thread, wait);
  }
}

/// A frame that is due is there for its thread to begin, or to take up if the time was given.
void add_due_time(Waits& waits, UnitId id, LastPickups& last) {
  const Index& index = waits.index;
  const Unit unit = index.units[id];
  Moment to{{unit.begin_thread}, begin_of(unit)};
  if (waits.is_begin_given(id)) {
    const WorkList all = index.work_of(id);
    const auto own =
        std::ranges::find(all, to.lane, [&](const Work& work) { return end_of(index, work).lane; });
    if (own == all.end() || !own->turn) return;
    to.ts = index.units.turns[own->turn].ts;
  } else if (!waits.script.paced.contains(unit.stream)) {
    return;
  } else if (waits.has_states(unit.begin_thread)) {
    // Its sleep is a wait for the clock already.
    if (unit.late_start == 0 && waits.sleep_before(unit.begin_thread, to.ts)) return;
    return waits.add(unit.begin_thread,
                     {to.ts, to.ts, Wait::Kind::kNeed, Source{{{}, std::min(unit.ts, to.ts)}}});
  }
  const Source due{{{}, std::min(unit.ts, to.ts)}};
  add_pickup(waits, to, {&due, 1}, {}, last);
}

/// Where a thread that went on working beside a branch would have waited for it: at the end of the
/// slice that it was in, or of the outermost that it entered since the fork.
Timestamp find_join(const Index& index, const Turn& trunk, const Turn& branch) {
  const Timestamp end = branch.ts + branch.dur;
  SliceId slice = index.slice_at(trunk.thread, end).id;
  for (int depth = 0; slice && depth < kLongestChain; ++depth) {
    const SliceId parent = index.trace.slices[slice].parent_id;
    if (!parent || index.trace.slices[parent].ts < branch.ts - kPromptReaction ||
        index.slices.end_of(parent) >= trunk.ts + trunk.dur - kLongestPoll) {
      break;
    }
    slice = parent;
  }
  return std::min(slice ? index.slices.end_of(slice) : end, trunk.ts + trunk.dur);
}

/// A turn whose result the graph takes nowhere, and one that outlasts it on another thread.
struct Fork {
  Turn trunk;
  Turn branch;
};

/// What the graph joins at the frame's end, for want of a better place, does not count.
bool is_passed_on(const Turn& turn, std::span<const Edge> hand_overs, Timestamp frame_end) {
  const auto passes_it_on = [&](const Edge& edge) {
    const bool is_left_over = edge.to.ts == frame_end && &edge != &hand_overs.back();
    return edge.from.lane.thread == turn.thread && edge.from.ts >= turn.ts && !is_left_over;
  };
  const auto later = hand_overs.subspan(edges_until(hand_overs, turn.ts).size());
  return std::ranges::any_of(later | std::views::take(Index::kLargestPool), passes_it_on);
}

std::vector<Fork> find_forks(const Waits& waits) {
  const Index& index = waits.index;
  std::vector<Fork> forks;
  for (const UnitId id : waits.units()) {
    const Unit unit = index.units[id];
    const WorkList list = index.work_of(id);
    const std::span<const Work> all(list);
    for (size_t i = 0; i + 1 < all.size() && unit.is_complete(); ++i) {
      if (!all[i].turn || all[i].end > unit.end() - kLongestPoll) continue;
      const Turn branch = index.units.turns[all[i].turn];
      if (is_passed_on(branch, waits.graph.hand_overs(id), unit.end())) continue;
      const size_t known = forks.size();
      for_each_near_the_ends(all.subspan(i + 1), [&](const Work& work) {
        const Turn trunk = work.turn ? index.units.turns[work.turn] : Turn();
        if (forks.size() == known && work.turn && trunk.thread != branch.thread &&
            trunk.stage != branch.stage && trunk.ts < all[i].end) {
          forks.push_back({trunk, branch});
        }
      });
    }
  }
  return forks;
}

}  // namespace

void add_pickups(Waits& waits) {
  const Index& index = waits.index;
  std::map<ThreadId, ServerId> pools = find_pools(waits);
  std::vector<Source> sources;
  LastPickups last;
  for (const UnitId id : waits.units()) {
    add_due_time(waits, id, last);
    const Unit unit = index.units[id];
    const Moment begin{{unit.begin_thread}, begin_of(unit)};
    const std::span<const Edge> edges = waits.graph.hand_overs(id);
    for (size_t i = 0; i < edges.size(); ++i) {
      const Edge& edge = edges[i];
      if (edge.rule == Rule::kDue) continue;
      const bool is_given = edge.from == begin && waits.is_begin_given(id);
      sources.push_back({is_given ? Moment{{}, begin.ts} : edge.from, edge.from == begin});
      if (i + 1 < edges.size() && edges[i + 1].to == edge.to) continue;
      const bool starts_turn =
          index.turn_for(id, edge.to.lane.thread, edge.to.ts + 1).operator bool();
      add_pickup(waits, edge.to, sources, starts_turn ? pools[edge.to.lane.thread] : ServerId(),
                 last);
      sources.clear();
    }
  }
}

void add_joins(Waits& waits) {
  const Index& index = waits.index;
  const auto slices_after = [&](const Turn& trunk, Timestamp ts) {
    const size_t track = index.track_of(trunk.thread).index();
    const auto later = index.slices.since(track, ts);
    const size_t beyond = index.slices.since(track, trunk.ts + trunk.dur).size();
    return later.first(later.size() - std::min(later.size(), beyond));
  };
  // A program joins at one place, which is no earlier than any frame shows it to be.
  const std::vector<Fork> forks = find_forks(waits);
  std::map<std::pair<uint32_t, uint32_t>, size_t> slices_left;
  for (const auto& [trunk, branch] : forks) {
    const size_t left = slices_after(trunk, find_join(index, trunk, branch)).size();
    size_t& least = slices_left.try_emplace({trunk.stage, branch.stage}, left).first->second;
    least = std::min(least, left);
  }
  for (const auto& [trunk, branch] : forks) {
    const Timestamp end = branch.ts + branch.dur;
    const auto rest = slices_after(trunk, end).last(slices_left.at({trunk.stage, branch.stage}));
    Timestamp join = rest.empty() ? trunk.ts + trunk.dur : index.trace.slices[rest.front()].ts;
    // If the trunk was waiting as the branch ended, or soon after, that is the join.
    const auto seen = waits.ending_between(trunk.thread, end - kLongestPoll, join);
    if (!seen.empty()) join = seen.front().until;
    waits.add(trunk.thread, {join, join, Wait::Kind::kNeed,
                             Source{.moment = {{branch.thread}, std::min(join, end)},
                                    .guess = seen.empty() ? Guess::kJoin : Guess::kNone}});
  }
}

}  // namespace weft::explain::replay
