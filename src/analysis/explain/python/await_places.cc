#include "analysis/explain/python/await_places.h"

#include "analysis/explain/python/awaits.h"
#include "trace/await_facts.h"
#include "trace/await_stacks.h"

namespace weft::explain {
namespace {

/// Tasks that are nested deeper count as part of the await around them.
constexpr int kDeepestTask = 16;

MaybeInt waited_ns_of(const Trace& trace, const Instant& instant) {
  for (const Arg arg : trace.args_of(instant.arg_set_id)) {
    const int64_t* const value = std::get_if<int64_t>(&arg.value);
    if (value != nullptr && trace.strings[arg.key] == await_facts::kWaitedKey) return *value;
  }
  return {};
}

class AwaitFollower {
 public:
  explicit AwaitFollower(const Index& index) : index_(index), turns_(index.units.turns) {
    const Trace& trace = index.trace;
    const std::map<StringId, CallsiteId> stacks = find_await_stacks(trace);
    if (stacks.empty()) return;
    const StringId category = trace.strings.find(await_facts::kCategory);
    const StringId task_end = trace.strings.find(await_facts::kTaskEndCategory);
    for (const Instant instant : trace.instants.rows()) {
      if (instant.category == category) {
        add(instant, stacks.at(instant.name));
      } else if (task_end && instant.category == task_end) {
        if (const TurnId turn = turn_of(instant)) task_ends_.insert(turn);
      }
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
  };

  TurnId turn_of(const Instant& instant) const {
    const ThreadId thread =
        instant.track_id ? index_.trace.tracks[instant.track_id].utid : ThreadId();
    return thread ? index_.turns.at(thread.index(), instant.ts).id : TurnId();
  }

  void add(const Instant& instant, CallsiteId stack) {
    const Duration waited = waited_ns_of(index_.trace, instant).value_or(0);
    const TurnId later = turn_of(instant);
    if (!later || waited <= 0 || waited > instant.ts - index_.trace.start) return;
    if (const TurnId earlier = find_turn_ending_near(turns_[later], turns_[later].ts - waited))
      awaits_.try_emplace(later, Await{earlier, stack});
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
      const auto [earlier, stack] = await->second;
      AwaitPlace place{std::max(end_of(earlier), outer.ts), turns_[turn].ts,
                       tells_more(stack, outer.stack) ? stack : outer.stack};
      if (depth < kDeepestTask && may_wait_for_task(stack)) {
        if (const TurnId task = find_awaited_task(turn, place.ts))
          place.end = follow(task, place, depth + 1, places);
      }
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

  /// Not if it is in asyncio's sleep, or its locks, queues or streams.
  bool may_wait_for_task(CallsiteId stack) const {
    if (!stack || index_.stacks.python.library_of(stack) != "asyncio") return bool{stack};
    const std::string_view file = index_.trace.strings[index_.trace.callsites[stack].file];
    return file.ends_with("/taskgroups.py") ||
           (file.ends_with("/tasks.py") && index_.stacks.name_of(stack) != "sleep");
  }

  /// The stack of the await that ended as the turn began, if any.
  CallsiteId stack_before(TurnId turn) const {
    const auto await = awaits_.find(turn);
    return await != awaits_.end() ? await->second.stack : CallsiteId();
  }

  FunctionId function_before(TurnId turn) const {
    const CallsiteId own = index_.stacks.innermost_own(stack_before(turn));
    return own ? index_.stacks.function_of(own) : FunctionId();
  }

  /// The last turn of the task whose end let a coroutine go on in `resumed`. It ended after
  /// `since`, and after the loop's last sleep. None if tasks in different functions fit that.
  TurnId find_awaited_task(TurnId resumed, Timestamp since) const {
    const Turn turn = turns_[resumed];
    const WorkList ended = index_.work_of(turn.unit).ended_by(turn.ts);
    TurnId last;
    for (const Work& work : std::views::reverse(ended) | std::views::take(Index::kLargestPool)) {
      if (work.end <= since) break;
      if (!task_ends_.contains(work.turn) || turns_[work.turn].ts >= turn.ts) continue;
      if (has_idled(index_, turn.thread, work.end, turn.ts)) break;
      if (last && function_before(work.turn) != function_before(last)) return {};
      if (!last) last = work.turn;
      // Those that ended before may be its own tasks.
      if (may_wait_for_task(stack_before(last))) break;
    }
    return last;
  }

  const Index& index_;
  const decltype(Units::turns)& turns_;
  /// By the turn at whose begin each ended.
  std::map<TurnId, Await> awaits_;
  /// The last turn of each task.
  std::set<TurnId> task_ends_;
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

}  // namespace weft::explain
