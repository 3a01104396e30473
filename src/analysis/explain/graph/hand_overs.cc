// Frame scopes say where a frame was worked on. This finds where each piece of work got it from.
#include <map>

#include "analysis/explain/graph/passes.h"
#include "analysis/explain/python/jobs.h"

namespace weft::explain {
namespace {

/// The stages that work on one frame at the same time. Now and then one begins after the other has
/// ended, and that is no hand-over.
class SiblingStages {
 public:
  explicit SiblingStages(const Index& index) {
    const size_t units = index.units.all.size();
    for (size_t unit = 0; unit < units; unit += 1 + units / kMostSamples) {
      std::vector<Turn> turns;
      for (const Work& work : index.work_of(UnitId(unit))) {
        if (work.turn && turns.size() < kNearestWork) turns.push_back(index.units.turns[work.turn]);
      }
      for (const Turn& one : turns) {
        for (const Turn& other : turns) count(one, other);
      }
    }
  }

  bool contains(uint32_t one, uint32_t other) const {
    const auto found = counts_.find({one, other});
    return found != counts_.end() && 4 * found->second.side_by_side > found->second.seen;
  }

 private:
  struct Count {
    size_t seen = 0;
    size_t side_by_side = 0;
  };

  void count(const Turn& one, const Turn& other) {
    if (one.thread == other.thread) return;
    Count& count = counts_[{one.stage, other.stage}];
    ++count.seen;
    if (one.ts < other.ts + other.dur / 2 && other.ts < one.ts + one.dur / 2) ++count.side_by_side;
  }

  std::map<std::pair<uint32_t, uint32_t>, Count> counts_;
};

/// A moment at which a thread takes up a frame: to work on it, to submit its task or to end it.
struct Pickup {
  Timestamp ts;
  ThreadId thread;
  TurnId turn;
  bool is_submit = false;
};

/// Where the frame may have come from.
struct Source {
  Moment moment{{}, kMinTimestamp};
  Rule rule = Rule::kHandOver;
};

class HandOvers {
 public:
  HandOvers(const Index& index, Edges& edges) : index_(index), siblings_(index), edges_(edges) {}

  void link(UnitId id) {
    id_ = id;
    unit_ = index_.units[id];
    if (unit_.late_start > 0)
      add({{{}, unit_.ts}, Rule::kDue}, {unit_.begin(), unit_.begin_thread});
    find_pickups();
    taken_ = 0;
    for (const Pickup& pickup : pickups_) link(pickup);
  }

 private:
  void find_pickups() {
    pickups_.clear();
    const auto note = [&](const Pickup& pickup) {
      if (pickup.ts > unit_.begin() && !index_.turn_for(id_, pickup.thread, pickup.ts))
        pickups_.push_back(pickup);
    };
    for (const Work& work : index_.work_of(id_)) {
      if (work.turn) {
        note({index_.units.turns[work.turn].ts, index_.units.turns[work.turn].thread, work.turn});
      } else if (const Moment submit = submit_of(index_.trace.tasks[work.task], kMinTimestamp);
                 submit.lane) {
        note({.ts = submit.ts, .thread = submit.lane.thread, .is_submit = true});
      }
    }
    if (!unit_.last_task && (unit_.frame || !pickups_.empty()))
      note({unit_.end(), unit_.end_track ? index_.trace.tracks[unit_.end_track].utid : ThreadId()});
    std::ranges::stable_sort(pickups_, {}, &Pickup::ts);
    const auto repeats = std::ranges::unique(
        pickups_, {}, [](const Pickup& pickup) { return std::pair(pickup.ts, pickup.thread); });
    pickups_.erase(repeats.begin(), repeats.end());
  }

  void link(const Pickup& pickup) {
    const WorkList ended_work = index_.work_of(id_).ended_by(pickup.ts);
    const std::span<const Work> ended(ended_work);
    Source source = last_source(pickup, ended);
    if (const Source waker = find_waker(pickup);
        waker.moment.lane &&
        (source.moment.ts <= unit_.begin() || source.moment.ts > waker.moment.ts)) {
      source = waker;
    } else if (const Source fork = last_fork(pickup, ended.size(), source.moment.ts);
               fork.moment.lane && fork.moment.ts >= source.moment.ts) {
      source = fork;
    }
    // At a join, the branches that ended earlier have slack.
    for (; taken_ < ended.size() && ended[taken_].end < source.moment.ts; ++taken_) {
      if (ended[taken_].turn && can_hand_over(ended[taken_], pickup) &&
          !is_passed_on(ended[taken_]))
        add({end_of(index_, ended[taken_])}, pickup);
    }
    if (source.moment.ts > unit_.begin() || source.moment.lane != Lane{pickup.thread} ||
        !pickup.thread)
      add(source, pickup);
    if (const Source mate = last_of_batch(pickup, source.moment.ts); mate.moment.lane)
      add(mate, pickup);
  }

  void add(const Source& source, const Pickup& pickup) {
    const auto turn = index_.turns.at(pickup.thread.index(), pickup.ts);
    edges_.push_back({.from = source.moment,
                      .to = {{pickup.thread}, pickup.ts},
                      .since = turn.id ? pickup.ts : turn.from,
                      .unit = id_,
                      .rule = source.rule});
  }

  /// Whether an edge of this frame leaves from the turn already.
  bool is_passed_on(const Work& work) const {
    const Turn turn = index_.units.turns[work.turn];
    for (const Edge& edge : std::views::reverse(edges_) | std::views::take(kNearestWork)) {
      if (edge.unit == id_ && edge.from.lane.thread == turn.thread && edge.from.ts >= turn.ts)
        return true;
    }
    return false;
  }

  bool can_hand_over(const Work& work, const Pickup& pickup) const {
    if (work.task) {
      // A result that is collected later has not brought the frame here. And a host that submits
      // task after task does not wait for them, unless it says so.
      const Task task = index_.trace.tasks[work.task];
      return task.wait_ts ? *task.wait_ts < pickup.ts : task.done_ts || !pickup.is_submit;
    }
    const Turn turn = index_.units.turns[work.turn];
    if (turn.dur == 0 && work.end == pickup.ts) return false;
    if (!pickup.turn || turn.thread == pickup.thread) return true;
    // A thread that comes back to the frame joins the branches that ran beside it.
    const uint32_t stage = index_.units.turns[pickup.turn].stage;
    return !siblings_.contains(turn.stage, stage) || (turn.stage != stage && is_return(pickup));
  }

  bool is_return(const Pickup& pickup) const {
    const auto earlier = index_.turns.before(pickup.thread.index(), pickup.ts);
    return !earlier.empty() && index_.units.turns[earlier.back()].unit == id_;
  }

  /// The work that ended last, or else the frame's begin.
  Source last_source(const Pickup& pickup, std::span<const Work> ended) const {
    for (const Work& work : std::views::reverse(ended) | std::views::take(Index::kLargestPool)) {
      if (work.end <= unit_.begin()) break;
      if (can_hand_over(work, pickup)) return {end_of(index_, work)};
    }
    return {{{unit_.begin_thread}, unit_.begin()}};
  }

  /// If the thread went straight from a sleep to this frame, whoever woke it from the frame's work
  /// gave it the frame, whatever else has ended since.
  Source find_waker(const Pickup& pickup) const {
    Duration worked = 0;
    const auto states = index_.states.before(pickup.thread.index(), pickup.ts);
    for (const Id<ThreadState> id : std::views::reverse(states) | std::views::take(8)) {
      const ThreadState row = index_.trace.thread_states[id];
      const RunState state = index_.state_of(row);
      if (state == RunState::kRunning) worked += std::min(row.dur, pickup.ts - row.ts);
      if (worked > kLongestPoll || state == RunState::kAsleep || state == RunState::kInIo) break;
      if (!row.waker_utid) continue;
      const auto turns = index_.turns.before(row.waker_utid.index(), row.ts);
      if (turns.empty() || index_.units.turns[turns.back()].unit != id_ ||
          index_.turns.overlaps(pickup.thread.index(), row.ts, pickup.ts)) {
        break;
      }
      return {{{row.waker_utid}, std::min(row.ts, index_.turns.end_of(turns.back()))}};
    }
    return {};
  }

  /// A thread that looks for work after each sleep cannot have had any before its last.
  Timestamp last_look(const Pickup& pickup) const {
    const auto states = index_.states.before(pickup.thread.index(), pickup.ts);
    for (const Id<ThreadState> id : std::views::reverse(states) | std::views::take(8)) {
      const ThreadState row = index_.trace.thread_states[id];
      if (index_.state_of(row) == RunState::kAsleep) return row.ts;
    }
    return index_.states.all(pickup.thread.index()).empty() ? pickup.ts : kMinTimestamp;
  }

  /// A turn that is still open hands work on if it is about to end, or waits for that work. Any
  /// other is a branch beside it. `since` is when the last of the `ended` work did so.
  Source last_fork(const Pickup& pickup, size_t ended, Timestamp since) const {
    const Timestamp now = pickup.ts;
    const Timestamp taken_until = pickup.turn ? index_.turns.end_of(pickup.turn) : unit_.end();
    Source fork;
    Source job;
    const WorkList all = index_.work_of(id_);
    for_each_near_the_ends(std::span<const Work>(all).subspan(ended), [&](const Work& work) {
      const Turn turn = work.turn ? index_.units.turns[work.turn] : Turn();
      if (!work.turn || turn.ts >= now || turn.thread == pickup.thread) return;
      if (const MaybeTime given = find_job_hand_over(index_, turn, {{pickup.thread}, now})) {
        job = {{{turn.thread}, *given}};
        return;
      }
      if (pickup.turn && index_.stage_number(pickup.turn) == turn.stage && work.end < taken_until)
        return;
      const Timestamp last_edge = std::max(turn.ts, index_.slice_at(turn.thread, now).from);
      const bool is_ending = work.end - now < std::min((now - turn.ts) / 4, kWakeReaction);
      const bool waits = work.end >= taken_until && (last_edge > since || since == unit_.begin()) &&
                         !is_left_running(index_, turn, {{pickup.thread}, now});
      const Timestamp ts = is_ending ? now : last_edge;
      if ((is_ending || waits) && ts > fork.moment.ts)
        fork = {{{turn.thread}, ts}, is_ending ? Rule::kHandOver : Rule::kFork};
    });
    if (job.moment.lane) return job;
    if (fork.moment.lane && !index_.turns.overlaps(pickup.thread.index(), fork.moment.ts, now))
      fork.moment.ts = std::max(fork.moment.ts, last_look(pickup));
    return fork;
  }

  /// If the thread is about to submit a batch with the frame in it: the last of the later frames to
  /// get there, after `since`.
  Source last_of_batch(const Pickup& pickup, Timestamp since) const {
    if (!unit_.batch_task) return {};
    const Moment submit = submit_of(index_.trace.tasks[unit_.batch_task], kMinTimestamp);
    if (submit.lane.thread != pickup.thread || submit.ts < pickup.ts) return {};
    Source last{{{}, since}, Rule::kBatch};
    const auto consider = [&](Timestamp ts, ThreadId thread) {
      if (ts > last.moment.ts && ts <= pickup.ts && thread && thread != pickup.thread)
        last.moment = {{thread}, ts};
    };
    for (const UnitId mate : std::views::reverse(index_.units.of_task[unit_.batch_task.index()]) |
                                 std::views::take(kNearestWork)) {
      if (mate <= id_) break;
      consider(index_.units[mate].begin(), index_.units[mate].begin_thread);
      for (const Work& work : index_.work_of(mate) | std::views::take(kNearestWork)) {
        if (work.turn) consider(work.end, index_.units.turns[work.turn].thread);
      }
    }
    return last;
  }

  const Index& index_;
  const SiblingStages siblings_;
  Edges& edges_;
  UnitId id_;
  Unit unit_;
  std::vector<Pickup> pickups_;
  /// How many of the frame's pieces of work earlier pickups have dealt with.
  size_t taken_ = 0;
};

}  // namespace

void link_hand_overs(const Index& index, Edges& edges) {
  HandOvers hand_overs(index, edges);
  for (size_t unit = 0; unit < index.units.all.size(); ++unit) hand_overs.link(UnitId(unit));
}

}  // namespace weft::explain
