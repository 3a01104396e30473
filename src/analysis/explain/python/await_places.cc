#include "analysis/explain/python/await_places.h"

#include "analysis/explain/index.h"
#include "trace/await_facts.h"
#include "trace/await_stacks.h"

namespace weft::explain {
namespace {

/// Tasks that are nested deeper count as part of the await around them.
constexpr int kDeepestTask = 16;

ThreadId thread_of(const Trace& trace, const Instant& instant) {
  return instant.track_id ? trace.tracks[instant.track_id].utid : ThreadId();
}

/// An argument that says how long ago something was; 0 if that is not within the trace.
Duration time_ago(const Trace& trace, const Instant& instant, std::string_view key) {
  for (const Arg arg : trace.args_of(instant.arg_set_id)) {
    const int64_t* const value = std::get_if<int64_t>(&arg.value);
    if (value != nullptr && trace.strings[arg.key] == key)
      return *value > 0 && *value <= instant.ts - trace.start ? *value : 0;
  }
  return 0;
}

class AwaitFollower {
 public:
  explicit AwaitFollower(const Index& index) : index_(index), turns_(index.units.turns) {
    const Trace& trace = index.trace;
    const std::map<StringId, CallsiteId> stacks = find_await_stacks(trace);
    if (stacks.empty()) return;
    const StringId category = trace.strings.find(await_facts::kCategory);
    for (const Instant instant : trace.instants.rows()) {
      if (instant.category == category) add(instant, stacks.at(instant.name));
    }
  }

  bool empty() const { return awaits_.empty(); }

  /// The latest first.
  std::vector<AwaitPlace> places_of(UnitId id) const {
    const Unit unit = index_.units[id];
    std::vector<AwaitPlace> places;
    const WorkList ended = index_.work_of(id);
    for (const Work& work : std::views::reverse(ended)) {
      if (!work.turn || turns_[work.turn].thread != unit.begin_thread) continue;
      follow(work.turn, {unit.begin(), unit.end()}, 0, places);
      break;
    }
    return places;
  }

 private:
  struct Await {
    /// The turn at whose end it began.
    TurnId earlier;
    CallsiteId stack;
    /// The last turn of the task whose end let it go on, if any did.
    TurnId task;
  };

  void add(const Instant& instant, CallsiteId stack) {
    const ThreadId thread = thread_of(index_.trace, instant);
    const TurnId later = thread ? index_.turns.at(thread.index(), instant.ts).id : TurnId();
    if (!later) return;
    const auto turn_at = [&](std::string_view key) {
      const Duration ago = time_ago(index_.trace, instant, key);
      return ago != 0 ? find_turn_ending_near(turns_[later], instant.ts - ago) : TurnId();
    };
    if (const TurnId earlier = turn_at(await_facts::kWaitedKey))
      awaits_.try_emplace(later, Await{earlier, stack, turn_at(await_facts::kTaskEndedKey)});
  }

  /// Of the turns of the same frame and thread before `later`. A wait is measured a moment apart
  /// from the ends of the two.
  TurnId find_turn_ending_near(const Turn& later, Timestamp ts) const {
    const WorkList ended = index_.work_of(later.unit).ended_by(later.ts);
    const Work* const next = std::ranges::lower_bound(ended, ts, {}, &Work::end);
    const auto reach = static_cast<ptrdiff_t>(kNearestWork);
    TurnId nearest;
    for (const Work& work : std::span(next - std::min(reach, next - ended.begin()),
                                      next + std::min(reach, ended.end() - next))) {
      if (!work.turn || turns_[work.turn].thread != later.thread ||
          turns_[work.turn].ts >= later.ts)
        continue;
      if (!nearest || std::abs(work.end - ts) < std::abs(end_of(nearest) - ts)) nearest = work.turn;
    }
    return nearest;
  }

  Timestamp end_of(TurnId turn) const { return index_.turns.end_of(turn); }

  /// Adds the awaits of the coroutine that ran in `turn`, as far as they lie within `outer`, the
  /// await that waits for it. Returns how far back they reach.
  Timestamp follow(TurnId turn, const AwaitPlace& outer, int depth,
                   std::vector<AwaitPlace>& places) const {
    for (auto await = awaits_.find(turn); await != awaits_.end() && turns_[turn].ts > outer.ts;
         await = awaits_.find(turn)) {
      const auto [earlier, stack, task] = await->second;
      AwaitPlace place{std::max(end_of(earlier), outer.ts), turns_[turn].ts,
                       tells_more(stack, outer.stack) ? stack : outer.stack};
      if (task && end_of(task) > end_of(earlier) && depth < kDeepestTask)
        place.end = follow(task, place, depth + 1, places);
      if (place.stack && place.ts < place.end) places.push_back(place);
      turn = earlier;
    }
    return std::max(turns_[turn].ts, outer.ts);
  }

  /// A task that runs only a library's code says less than the function that waits for it.
  bool tells_more(CallsiteId stack, CallsiteId outer) const {
    const Stacks& stacks = index_.stacks;
    const CallsiteId own = stacks.innermost_own(stack);
    const CallsiteId outer_own = stacks.innermost_own(outer);
    if (!own || !outer_own) return !outer_own;
    const std::string_view library = stacks.python.library_of(own);
    return library.empty() || library == stacks.python.library_of(outer_own);
  }

  const Index& index_;
  const decltype(Units::turns)& turns_;
  /// By the turn at whose begin each ended.
  std::map<TurnId, Await> awaits_;
};

}  // namespace

Buckets<AwaitPlace> find_await_places(const Index& index) {
  const AwaitFollower follower(index);
  if (follower.empty()) return {};
  const size_t units = index.units.all.size();
  return {units, [&](auto add) {
            for (size_t unit = 0; unit < units; ++unit) {
              const std::vector<AwaitPlace> places = follower.places_of(UnitId(unit));
              for (const AwaitPlace& place : std::views::reverse(places)) add(unit, place);
            }
          }};
}

const AwaitPlace* find_place_before(const Index& index, UnitId unit, Timestamp ts) {
  const std::span<const AwaitPlace> places = index.await_places[unit.index()];
  const auto place = std::ranges::lower_bound(places, ts, {}, &AwaitPlace::end);
  return place != places.end() && place->ts < ts ? &*place : nullptr;
}

Buckets<Timestamp> find_loop_polls(const Trace& trace) {
  const StringId category = trace.strings.find(await_facts::kPollCategory);
  if (!category) return {};
  return {trace.threads.size(), [&](auto add) {
            for (const Instant instant : trace.instants.rows()) {
              if (instant.category != category) continue;
              if (const ThreadId thread = thread_of(trace, instant))
                add(thread.index(), instant.ts);
            }
          }};
}

}  // namespace weft::explain
