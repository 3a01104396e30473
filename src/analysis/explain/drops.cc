#include "analysis/explain/drops.h"

#include <deque>
#include <map>
#include <queue>

#include "analysis/explain/explanation.h"
#include "analysis/explain/graph/passes.h"
#include "analysis/explain/pipelines/stated.h"
#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// The complete frames that were in the pipeline at some moment.
struct Load {
  size_t frames = 0;
  UnitId slowest;
};

class DropFinder {
 public:
  DropFinder(const Index& index, CauseFinder& finder, const OpenTasks& tasks, const Stream& stream,
             std::span<const UnitId> members)
      : index_(index), units_(index.units), finder_(finder), stream_(stream), open_tasks_(tasks) {
    for (const UnitId id : members) {
      if (units_[id].is_complete()) complete_.push_back(id);
    }
    find_loads(members);
    // Frames that run ahead of the clock last long, but have no more time to lose for that.
    if (!index.elements.empty() && members.size() > 1) {
      const Duration span = units_[members.back()].ts - units_[members.front()].ts;
      scale_ = std::min(scale_, span / (std::ssize(members) - 1));
    }
  }

  Drop explain(UnitId id) {
    Drop drop = units_[id].status == FrameStatus::kDropped ? explain_drop(id) : explain_hang(id);
    if (drop.causes.empty()) {
      const Unit unit = units_[id];
      const Timestamp end = drop.last_seen.lane ? index_.trace.end : unit.end();
      const bool is_lost = index_.has_lost({unit.begin_thread}, unit.ts - 1, end + 1);
      const Activity activity{.doubt = is_lost ? Doubt::kLostEvents : Doubt::kMissingData};
      drop.witness = id;
      drop.causes = {{blame_of(index_, activity), activity, end - unit.ts, 0, id, unit.ts, end}};
    }
    drop.frames = {id};
    drop.causes.resize(std::min(drop.causes.size(), kMostCausesOfADrop));
    return drop;
  }

 private:
  /// Notes the load as each frame was dropped, and the usual one as a frame was let in.
  void find_loads(std::span<const UnitId> members) {
    std::vector<std::pair<Timestamp, UnitId>> moments;
    for (const UnitId id : members) {
      const Unit unit = units_[id];
      if (unit.status == FrameStatus::kIncomplete) continue;
      moments.emplace_back(unit.is_complete() ? unit.begin() : unit.end(), id);
    }
    std::ranges::sort(moments);
    std::priority_queue<Timestamp, std::vector<Timestamp>, std::greater<>> ends;
    std::priority_queue<std::pair<Duration, UnitId>> slowest;
    std::deque<UnitId> oldest;
    std::vector<size_t> admitted_at;
    for (const auto& [ts, id] : moments) {
      while (!ends.empty() && ends.top() <= ts) ends.pop();
      while (!slowest.empty() && units_[slowest.top().second].end() <= ts) slowest.pop();
      while (!oldest.empty() && units_[oldest.front()].end() <= ts) oldest.pop_front();
      const Unit unit = units_[id];
      if (!unit.is_complete()) {
        const UnitId worst = slowest.empty() ? UnitId() : slowest.top().second;
        // A queue that drops its oldest frame does so as a later one comes, which held up nothing.
        const bool is_behind = worst && worst > id && oldest.front() < id;
        loads_[id] = {ends.size(), is_behind ? oldest.front() : worst};
        continue;
      }
      oldest.push_back(id);
      admitted_at.push_back(ends.size());
      ends.push(unit.end());
      slowest.emplace(unit.dur, id);
      last_end_ = std::max(last_end_, unit.end());
    }
    if (!admitted_at.empty()) usual_load_ = percentile(std::span(admitted_at), 50);
  }

  bool is_long(Duration delay) const { return delay > scale_ / kPartThatDrops; }

  Drop explain_drop(UnitId id) {
    const Unit unit = units_[id];
    Drop own{.witness = id, .causes = causes_of_own_delay(id)};
    // Nothing has come out of the pipeline since a frame got stuck in it.
    if (const auto hung = std::ranges::lower_bound(stream_.unended, id);
        hung != stream_.unended.begin() && last_end_ <= unit.end() && own.causes.empty()) {
      const auto first = std::ranges::upper_bound(stream_.unended.begin(), hung,
                                                  complete_.empty() ? UnitId(0) : complete_.back());
      const UnitId stuck = first == hung ? *std::prev(hung) : *first;
      if (stuck != stuck_.witness) stuck_ = explain_hang(stuck);
      return by_inference({.witness = stuck, .causes = stuck_.causes});
    }
    const Load load = loads_.at(id);
    if (!own.causes.empty() || !load.slowest) return own;

    if (load.slowest != ahead_.witness)
      ahead_ = {.witness = load.slowest, .causes = finder_.causes_of(load.slowest)};
    Drop drop = ahead_;
    std::erase_if(drop.causes, [&](const Cause& cause) {
      return cause.ts >= unit.end() || is_clock_wait(index_.trace, cause.activity);
    });
    if (drop.causes.empty()) return {};
    if (is_long(drop.causes.front().excess)) {
      std::erase_if(drop.causes, [](const Cause& cause) { return cause.excess <= 0; });
    } else if (load.frames > usual_load_ || stream_.is_saturated) {
      drop.is_usual_work = true;
      std::ranges::stable_sort(drop.causes, std::greater(), &Cause::dur);
    } else {
      return {};
    }
    return by_inference(drop);
  }

  /// That one frame's delay had another dropped is never recorded.
  static Drop by_inference(Drop drop) {
    for (Cause& cause : drop.causes) cause.activity.evidence = Evidence::kInferred;
    return drop;
  }

  /// None unless the frame was itself late by the time that it was dropped.
  std::vector<Cause> causes_of_own_delay(UnitId id) {
    const Unit unit = units_[id];
    const ThreadId dropper = unit.end_track ? index_.trace.tracks[unit.end_track].utid : ThreadId();
    // A source that drops an old frame to make room for a new one has not had it meanwhile.
    const bool had_it =
        dropper && (dropper != unit.begin_thread || index_.turn_for(id, dropper, unit.end()));
    const WorkList work = index_.work_of(id).ended_by(unit.end());
    Moment until{{unit.begin_thread}, unit.begin()};
    if (had_it) {
      until = {{dropper}, unit.end()};
    } else if (work.size() != 0) {
      until = end_of(index_, *std::prev(work.end()));
    }
    if (!until.lane || !is_long(until.ts - unit.ts)) return {};
    std::vector<Cause> causes = finder_.causes_until(id, until);
    const bool is_delay = !causes.empty() && causes.front().blame.kind != Kind::kUnknown &&
                          is_long(causes.front().excess);
    std::erase_if(causes, [&](const Cause& cause) { return !is_delay || cause.excess <= 0; });
    return causes;
  }

  /// The thread that had the last complete frame after so many turns.
  ThreadId next_thread(UnitId id, ptrdiff_t turns) const {
    const auto later = std::ranges::upper_bound(complete_, id);
    if (later == complete_.begin()) return turns == 0 ? units_[id].begin_thread : ThreadId();
    for (const Work& work : index_.work_of(*std::prev(later))) {
      if (work.turn && turns-- == 0) return units_.turns[work.turn].thread;
    }
    const TrackId last = units_[*std::prev(later)].end_track;
    return last ? index_.trace.tracks[last].utid : ThreadId();
  }

  /// A thread that is killed in its sleep is woken for that, but did not wait for its killer. This
  /// gives that sleep, if it lasted from the middle of the frame's time to shortly before the
  /// thread's end.
  std::optional<Cause> fatal_sleep(ThreadId thread, UnitId id, Timestamp until) const {
    const MaybeTime death = thread ? index_.trace.threads[thread].end_ts : MaybeTime();
    if (!death) return std::nullopt;
    const Timestamp due = units_[id].ts;
    const auto stretch = index_.states.at(thread.index(), due + (until - due) / 2 + 1);
    if (!stretch.id) return std::nullopt;
    const ThreadState row = index_.trace.thread_states[stretch.id];
    const Timestamp ts = std::max(due, row.ts);
    const Timestamp end = row.ts + row.dur;
    if (index_.state_of(row) != RunState::kAsleep || *death - end > (end - ts) / 10)
      return std::nullopt;
    const SliceId slice = index_.slice_at(thread, ts + 1).id;
    const Activity activity{.kind = Kind::kSleep,
                            .evidence = Evidence::kKernel,
                            .thread = thread,
                            .slice = slice,
                            .culprit_name = slice ? index_.trace.slices[slice].name : StringId(),
                            .culprit_thread = slice ? ThreadId() : thread};
    return Cause{blame_of(index_, activity), activity, end - ts, end - ts, id, ts, end};
  }

  /// The innermost one that never ended, or else the last to begin.
  SliceId last_slice_of(const Turn& turn) const {
    const Table<Slice>& slices = index_.trace.slices;
    const std::span<const SliceId> begun =
        index_.slices.before(index_.track_of(turn.thread).index(), turn.ts + turn.dur + 1);
    SliceId last;
    for (const SliceId id : std::views::reverse(begun)) {
      if (slices[id].ts < turn.ts) break;
      if (slices[id].incomplete) return id;
      if (!last && slices[id].ts < turn.ts + turn.dur) last = id;
    }
    return last;
  }

  /// The frame is stuck in a task, in a thread's scope, or before a thread that never took another.
  /// Otherwise the pipeline went on without it, and nothing says why.
  Drop explain_hang(UnitId id) {
    const Unit unit = units_[id];
    const Timestamp end = index_.trace.end;
    const WorkList work = index_.work_of(id);
    Drop drop{.witness = id, .last_seen = {{unit.begin_thread}, unit.begin()}};
    if (work.size() != 0) drop.last_seen = end_of(index_, *std::prev(work.end()));
    const TurnId turn = work.size() == 0 ? TurnId() : std::prev(work.end())->turn;
    if (turn) drop.last_slice = last_slice_of(units_.turns[turn]);
    const bool is_in_scope = drop.last_seen.ts >= end ||
                             (drop.last_slice && index_.trace.slices[drop.last_slice].incomplete);
    Moment until{drop.last_seen.lane, end};
    if (const auto open = open_tasks_.find(id); open != open_tasks_.end()) {
      until.lane = drop.last_seen.lane = {.task = open->second};
    } else if (!is_in_scope) {
      const auto is_turn = [](const Work& done) { return bool{done.turn}; };
      const ThreadId next = next_thread(id, std::ranges::count_if(work, is_turn));
      if (!index_.turns.since(next.index(), drop.last_seen.ts).empty()) return drop;
      until.lane = {next};
    } else if (drop.last_seen.ts - unit.ts > end - drop.last_seen.ts) {
      // An open scope lasts only until its program's last event.
      until.ts = drop.last_seen.ts;
    }
    if (until.lane.thread)
      until.ts = std::min(until.ts, index_.trace.threads[until.lane.thread].end_ts.value_or(end));
    if (!until.lane || until.ts <= unit.ts || index_.has_lost(until.lane, unit.ts, until.ts))
      return drop;
    const std::optional<Cause> sleep = fatal_sleep(until.lane.thread, id, until.ts);
    drop.causes = sleep ? std::vector{*sleep} : finder_.causes_until(id, until);
    return drop;
  }

  const Index& index_;
  const Units& units_;
  CauseFinder& finder_;
  const Stream& stream_;
  const OpenTasks& open_tasks_;
  /// What a delay is long against.
  Duration scale_ = stream_.typical.value_or(0);
  std::vector<UnitId> complete_;
  Timestamp last_end_ = kMinTimestamp;
  std::map<UnitId, Load> loads_;
  size_t usual_load_ = 0;
  // Drops in a row mostly ask about one frame.
  Drop ahead_;
  Drop stuck_;
};

/// Whether two drops, one after the other, are of one event.
bool are_together(const Units& units, const Drop& earlier, const Drop& later) {
  const Unit frame = units[later.frames.front()];
  const Cause& one = earlier.causes.front();
  const Cause& other = later.causes.front();
  if (frame.status != units[earlier.frames.front()].status) return false;
  // Frames pile up behind one that is stuck.
  if (frame.previous == earlier.frames.back())
    return one.blame == other.blame || other.activity.is_behind_own_stream();
  return one.blame == other.blame && one.blame.kind != Kind::kUnknown && one.origin == other.origin;
}

}  // namespace

OpenTasks find_open_tasks(const Index& index) {
  OpenTasks open;
  for (const TaskId task : index.trace.tasks.ids()) {
    if (index.trace.tasks[task].finish_ts || !index.trace.tasks[task].submit_ts) continue;
    for (const UnitId id : index.units.of_task[task.index()]) open.try_emplace(id, task);
  }
  return open;
}

std::vector<Drop> explain_drops(const Index& index, CauseFinder& finder, const OpenTasks& tasks,
                                const Stream& stream, std::span<const UnitId> members,
                                std::span<const UnitId> wanted) {
  std::vector<Drop> drops;
  if (wanted.empty()) return drops;
  DropFinder drop_finder(index, finder, tasks, stream, members);
  const std::vector<Mishap> mishaps = find_mishaps(index.trace, stream.name);
  for (const UnitId id : wanted) {
    const auto has_left_out = [&](const Mishap& mishap) {
      return mishap.kind == Mishap::Kind::kLeftOut &&
             std::ranges::binary_search(mishap.frames, index.units[id].number);
    };
    if (std::ranges::any_of(mishaps, has_left_out)) continue;
    Drop drop = drop_finder.explain(id);
    if (!drops.empty() && are_together(index.units, drops.back(), drop)) {
      drops.back().frames.push_back(id);
    } else {
      drops.push_back(std::move(drop));
    }
  }
  return drops;
}

}  // namespace weft::explain
