// A bounded queue, and a limit on the frames in flight, both come to this: the n-th frame cannot
// pass one place before the (n - depth)-th has passed a later one.
#include "analysis/explain/replay/waits.h"

namespace weft::explain::replay {
namespace {

constexpr uint32_t kWholeFrame = UINT32_MAX;

/// The start or end of a stage's turns, or of the frames themselves.
struct Place {
  uint32_t stage = kWholeFrame;
  bool is_end = false;

  auto operator<=>(const Place&) const = default;
};

struct Bound {
  Place held;
  Place freeing;
  size_t depth = 0;

  auto operator<=>(const Bound&) const = default;
};

class StreamBounds {
 public:
  StreamBounds(Waits& waits, std::span<const UnitId> units)
      : waits_(waits),
        index_(waits.index),
        is_paced_(waits.script.paced.contains(stream_of(units))) {
    for (const UnitId id : units) note_passages(id);
    for (auto& [place, moments] : passages_) std::ranges::stable_sort(moments, {}, &Moment::ts);
    std::erase_if(passages_,
                  [&](const auto& entry) { return 2 * entry.second.size() < units.size(); });
    for (const auto& [place, moments] : passages_) {
      std::vector<Moment>& freeings = freeings_[place];
      for (const Moment& moment : moments)
        freeings.push_back(place.is_end ? moment : taken_at(moment));
      std::ranges::stable_sort(freeings, {}, &Moment::ts);
    }
  }

  void add_waits() {
    if (passages_.size() > kMostPlaces) return;
    std::optional<size_t> queue_depth;
    std::set<uint32_t> held_stages;
    for (const auto& [place, moments] : passages_) {
      if (place == Place{.is_end = true}) continue;
      const std::vector<Bound> bounds = find_bounds(place);
      if (bounds.empty()) continue;
      // Where one frame's end and the next one's start coincide, the end claims less.
      enforce(std::ranges::max(bounds, {}, &Bound::depth), false);
      held_stages.insert(stage_at(place));
      for (const Bound& bound : bounds) {
        if (const std::optional<size_t> depth = depth_of_queue(bound)) queue_depth = depth;
      }
    }
    if (!queue_depth) return;
    // A program's queues tend to be alike, and one that never filled does not show its depth.
    for (const auto& [stage, next] : successors_) {
      const Bound bound{{stage}, {next}, *queue_depth + members_of(stage)};
      if (!held_stages.contains(stage) && passages_.contains(bound.held) &&
          passages_.contains(bound.freeing) && holds(bound)) {
        enforce(bound, true);
      }
    }
  }

 private:
  StringId stream_of(std::span<const UnitId> units) const {
    return index_.units[units.front()].stream;
  }
  size_t members_of(uint32_t stage) const {
    return stage == kWholeFrame ? 1 : index_.stages[stage].threads.size();
  }
  /// A frame's begin counts as part of a stage that is on the same thread.
  uint32_t stage_at(Place place) const {
    return place.stage == kWholeFrame ? first_stage_ : place.stage;
  }

  void note_passages(UnitId id) {
    const Unit unit = index_.units[id];
    passages_[{}].push_back({{unit.begin_thread}, begin_of(unit)});
    if (unit.is_complete() && unit.end_track && !unit.last_task) {
      passages_[{.is_end = true}].push_back(
          {{index_.trace.tracks[unit.end_track].utid}, unit.end()});
    }
    Turn last{.ts = begin_of(unit), .thread = unit.begin_thread, .stage = kWholeFrame};
    for (const Work& work : index_.work_of(id)) {
      if (!work.turn) continue;
      const Turn turn = index_.units.turns[work.turn];
      passages_[{turn.stage}].push_back({{turn.thread}, turn.ts});
      passages_[{turn.stage, true}].push_back({{turn.thread}, work.end});
      if (turn.thread != last.thread) successors_.try_emplace(last.stage, turn.stage);
      if (!index_.sees_all_threads && (turn.thread != last.thread || turn.ts > last.ts + last.dur))
        arrivals_[{{turn.thread}, turn.ts}] = last.ts + last.dur;
      if (turn.thread == unit.begin_thread && turn.thread == last.thread) first_stage_ = turn.stage;
      last = turn;
    }
  }

  /// A thread that takes a frame from a queue may lose its CPU, to the very thread that this wakes,
  /// before it marks its turn.
  Moment taken_at(Moment start) const {
    const size_t thread = start.lane.thread.index();
    const Timestamp running_since = index_.states.at(thread, start.ts).from;
    if (running_since < start.ts - kLongestPoll) return start;
    const auto waiting = index_.states.at(thread, running_since);
    const auto before = index_.states.at(thread, waiting.from);
    const auto is_in = [&](Id<ThreadState> id, RunState state) {
      return id && index_.state_of(index_.trace.thread_states[id]) == state;
    };
    const bool was_preempted = is_in(waiting.id, RunState::kRunnable) &&
                               is_in(before.id, RunState::kRunning) &&
                               index_.turns.at(thread, start.ts).from <= waiting.from;
    return was_preempted ? Moment{start.lane, waiting.from} : start;
  }

  /// The time just before a passage in which its thread may have been held back, and by whom.
  std::optional<Wait> pause_before(Moment passage) const {
    const ThreadId thread = passage.lane.thread;
    Wait pause{.until = passage.ts};
    if (waits_.has_states(thread)) {
      const std::optional<ThreadState> sleep = waits_.sleep_before(thread, passage.ts);
      if (!sleep) return std::nullopt;
      pause = {sleep->ts, sleep->ts + sleep->dur};
      if (const ThreadId waker = index_.states.after(*sleep).value_or(ThreadState()).waker_utid) {
        pause.source = {{{waker}, pause.until}};
        return pause;
      }
      // A thread that polls for room sleeps again and again. One sleep alone is a timer's.
      for (size_t polls = 0; polls < kMostIdleStates; ++polls) {
        const std::optional<ThreadState> earlier = waits_.sleep_before(thread, pause.since);
        if (!earlier || earlier->dur / 3 > sleep->dur || sleep->dur / 3 > earlier->dur ||
            index_.slice_at(thread, pause.until).from > earlier->ts ||
            index_.turns.at(thread.index(), pause.until).from > earlier->ts) {
          break;
        }
        pause.since = earlier->ts;
      }
      if (index_.sees_all_threads && pause.since == sleep->ts) return std::nullopt;
    } else {
      const Timestamp probe = passage.ts - kSpinReaction;
      pause.since = std::max(index_.turns.at(thread.index(), probe).from,
                             index_.slice_at(thread, probe).from);
    }
    // With nothing but timing to go by, a frame's arrival, a clock's tick or a slice's end may
    // coincide by chance.
    const auto arrival = arrivals_.find(passage);
    const bool may_be_chance = (arrival != arrivals_.end() && arrival->second > pause.since) ||
                               (is_paced_ && waits_.begin_threads.contains(thread)) ||
                               (index_.turns.at(thread.index(), pause.until - kSpinReaction).id &&
                                (is_paced_ || !waits_.has_states(thread)) &&
                                index_.slice_at(thread, pause.until - kSpinReaction).id);
    return may_be_chance || pause.since > pause.until - kPromptReaction ? std::nullopt
                                                                        : std::optional(pause);
  }

  /// Those that most often ended a pause before the place, and that no frame breaks.
  std::vector<Bound> find_bounds(Place held) const {
    const std::vector<Moment>& passages = passages_.at(held);
    std::map<Bound, size_t> votes;
    for (size_t n = 0; n < passages.size(); ++n) {
      const std::optional<Wait> pause = pause_before(passages[n]);
      if (!pause) continue;
      // Room that a poll finds was made during its last sleep.
      Timestamp earliest = pause->until - kPromptReaction;
      if (const auto poll = waits_.sleep_before(passages[n].lane.thread, pause->until);
          poll && poll->ts > pause->since && !pause->source) {
        earliest = std::min(earliest, poll->ts);
      }
      for (const auto& [place, moments] : freeings_) {
        const auto first = std::ranges::lower_bound(moments, earliest, {}, &Moment::ts);
        for (const Moment& moment : std::span(first, moments.end()) | std::views::take(4)) {
          const size_t position = &moment - moments.data();
          if (position >= n || moment.ts > pause->until + kPromptReaction) break;
          if (pause->source ? moment.lane.thread == pause->waker()
                            : moment.lane != passages[n].lane)
            ++votes[{held, place, n - position}];
        }
      }
    }
    size_t most = 0;
    for (const auto& [bound, count] : votes) most = std::max(most, count);
    const size_t needed =
        std::max({kLeastSightings, most / 2, index_.sees_all_threads ? 0 : passages.size() / 10});
    std::vector<Bound> bounds;
    for (const auto& [bound, count] : votes) {
      if (count >= needed && bounds.size() < kNearestWork && holds(bound)) bounds.push_back(bound);
    }
    return bounds;
  }

  /// A thread may lose its CPU between making room and the mark that shows it, so a few may not.
  bool holds(const Bound& bound) const {
    const std::vector<Moment>& held = passages_.at(bound.held);
    const std::vector<Moment>& freeing = freeings_.at(bound.freeing);
    size_t broken = 0;
    for (size_t n = bound.depth; n < std::min(held.size(), freeing.size() + bound.depth); ++n) {
      if (freeing[n - bound.depth].ts > held[n].ts + kPromptReaction) ++broken;
    }
    return broken <= held.size() / kPartOfExceptions;
  }

  /// If the bound is that of the queue between two stages in a row.
  std::optional<size_t> depth_of_queue(const Bound& bound) const {
    const uint32_t stage = stage_at(bound.held);
    const auto next = successors_.find(stage);
    const size_t in_hand = bound.held.is_end ? 0 : members_of(stage);
    if (next == successors_.end() || bound.freeing != Place{next->second} || bound.depth <= in_hand)
      return std::nullopt;
    return bound.depth - in_hand;
  }

  void enforce(const Bound& bound, bool is_guess) {
    const std::vector<Moment>& held = passages_.at(bound.held);
    const std::vector<Moment>& freeing = freeings_.at(bound.freeing);
    for (size_t n = bound.depth; n < std::min(held.size(), freeing.size() + bound.depth); ++n) {
      const Moment room = freeing[n - bound.depth];
      Wait wait{held[n].ts, held[n].ts};
      if (const auto pause = pause_before(held[n]); pause && !is_guess && pause->since < room.ts) {
        if (pause->source && pause->waker() == room.lane.thread) continue;
        if (!pause->source) wait = *pause;
      }
      wait.kind = Wait::Kind::kNeed;
      wait.source = {room, !bound.freeing.is_end, is_guess ? Guess::kQueueDepth : Guess::kNone};
      // The woken thread may be quicker than its waker's mark.
      if (room.ts <= wait.until + kPromptReaction) {
        wait.source->moment.ts = std::min(room.ts, wait.until);
        waits_.add(held[n].lane.thread, wait);
      }
    }
  }

  Waits& waits_;
  const Index& index_;
  const bool is_paced_;
  std::map<Place, std::vector<Moment>> passages_;
  /// For each passage, when it made room for another frame.
  std::map<Place, std::vector<Moment>> freeings_;
  /// By the start of a turn, when its frame was there for it.
  std::map<Moment, Timestamp> arrivals_;
  std::map<uint32_t, uint32_t> successors_;
  uint32_t first_stage_ = kWholeFrame;
};

}  // namespace

void add_back_pressure(Waits& waits) {
  if (waits.index.units.source != UnitSource::kFrames) return;
  std::map<StringId, std::vector<UnitId>> streams;
  for (const UnitId id : waits.units()) streams[waits.index.units[id].stream].push_back(id);
  for (const auto& [name, units] : streams) StreamBounds(waits, units).add_waits();
}

}  // namespace weft::explain::replay
