#include "analysis/explain/functions/culprits.h"

#include <array>
#include <cmath>

#include "analysis/explain/functions/choice.h"
#include "analysis/explain/functions/known_names.h"
#include "analysis/explain/periods/catching_up.h"
#include "analysis/explain/python/waits.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {
namespace {

using Verdict = FunctionFinding::Verdict;

/// Among a few rivals for its lock and its CPU, a thread is sampled within so many periods.
constexpr Duration kPeriodsOfAHold = 8;

Duration part_of(Duration whole, double share) {
  return static_cast<Duration>(static_cast<double>(whole) * share);
}

/// One piece of a late frame, beside the same piece of typical frames. The sightings are either all
/// of callers, or none is.
class Comparison {
 public:
  Comparison(const Index& index, const Tally::Entry& entry, std::span<const Sighting> seen,
             const Baseline& baseline, int64_t rounds)
      : index_(index),
        stacks_(index.stacks),
        seen_(seen),
        slice_(entry.piece.slice),
        usual_calls_(baseline.usual_calls),
        is_of_callers_(seen.front().is_of_caller),
        usual_(is_of_callers_ ? baseline.stacks_of(entry.piece).callers
                              : baseline.stacks_of(entry.piece).profile),
        usual_frames_(baseline.stacks_of(entry.piece).frames),
        is_exact_(is_of_callers_ || is_blocked(entry.piece.blame.kind)),
        is_await_(entry.piece.suspension == Suspension::kAwaiting),
        rounds_(rounds) {
    for (const Sighting& sighting : seen) late_.add(stacks_, sighting);
    if (!is_exact_) share_out(entry.total);
  }

  /// In the stacks that show that kind, and in one function or in all.
  Duration excess_of(Kind shown, FunctionId function = {}) const {
    const SampledTime time = late_.of(shown, function);
    return (is_exact_ ? time.dur : period_of(shown) * time.samples) - typical_of(shown, function);
  }

  /// Whether chance could hardly have put so many more samples there.
  bool is_sure(Kind shown, FunctionId function = {}) const {
    if (is_exact_) return excess_of(shown, function) > 0;
    const auto period = static_cast<double>(std::max<Duration>(period_of(shown), 1));
    const double expected = static_cast<double>(typical_of(shown, function)) / period;
    const double share =
        static_cast<double>(usual_.of(shown, function).samples) / std::max(usual_.samples(), 1U);
    return late_.of(shown, function).samples >= kLeastSamples &&
           static_cast<double>(excess_of(shown, function)) / period >=
               std::max(1.0, kDeviations * std::sqrt(expected * (1 - share)));
  }

  FunctionFinding find(Kind shown, Duration excess) const {
    FunctionFinding finding{.verdict = Verdict::kTooFewSamples, .samples = late_.samples()};
    const Duration sampled = excess_of(shown);
    if (!is_sure(shown) || sampled < part_of(excess, kLeastSampledShare)) return finding;

    std::vector<CallsiteId> chain =
        find_chain(shown, part_of(std::min(sampled, excess), kMostOfExcess), finding.example);
    // Where the slice is a call of a Python function, its callers had no part in it.
    const auto scope = std::ranges::find_if(chain, [&](CallsiteId call) {
      return stacks_.python.has(call) && index_.trace.callsites[call].function == slice_;
    });
    if (scope != chain.end()) chain.erase(scope + 1, chain.end());
    const Choice choice = choose_function(index_, usual_calls_, chain, finding.example, is_exact_);
    if (!choice.own) {
      if (late_.samples() >= kSamplesOfASpread || is_exact_) finding.verdict = Verdict::kSpread;
      return finding;
    }
    if (!is_sure(shown, stacks_.function_of(choice.own)) || is_mere_layer(shown, chain, choice.own))
      return finding;

    const bool names_callee = choice.is_callee_telling && shown == Kind::kUnknown;
    finding.verdict = Verdict::kNamed;
    finding.call = names_callee ? choice.callee : choice.own;
    if (!names_callee) finding.callee = choice.callee;
    const FunctionId function = stacks_.function_of(finding.call);
    finding.excess = std::min(excess, excess_of(shown, function));
    finding.typical = typical_of(shown, function) / rounds_;
    // Typical frames may await it too, beside something that takes longer.
    finding.is_caller = is_of_callers_;
    finding.is_new =
        !is_await_ && !is_of_callers_ && usual_calls_.is_absent(stacks_.function_of(choice.own));
    return finding;
  }

 private:
  /// Whether a few samples have only this Python function in common, which did none of the work
  /// itself, and which most samples of typical frames have too. Its line would be a matter of
  /// chance.
  bool is_mere_layer(Kind shown, std::span<const CallsiteId> chain, CallsiteId call) const {
    if (is_exact_ || late_.samples() >= kSamplesOfASpread || !stacks_.python.has(call))
      return false;
    const FunctionId function = stacks_.function_of(call);
    const auto is_in_it = [&](const Sighting& sighting) {
      const CallsiteId own = stacks_.innermost_own(sighting.stack);
      return own && stacks_.function_of(own) == function;
    };
    return chain.front() == call && 2 * usual_.of(shown, function).samples > usual_.samples() &&
           std::ranges::none_of(seen_, is_in_it);
  }

  /// The samples share the piece's time, unless they miss much of it, as when they leave out the
  /// kernel. What they miss goes to those that count events, such as page faults, and not time.
  void share_out(Duration total) {
    Duration sampled = 0;
    Duration timed = 0;
    for (const Sighting& sighting : seen_) {
      sampled = std::min(sampled + sighting.dur, kMaxDuration);
      timed += sighting.dur != 0 ? 1 : 0;
    }
    const Duration untimed = std::ssize(seen_) - timed;
    if (timed != 0) {
      const bool covers_all =
          sampled > total || (untimed == 0 && total - sampled <= 2 * sampled / timed);
      period_ = (covers_all ? total : sampled) / timed;
    }
    if (untimed != 0) untimed_period_ = (total - period_ * timed) / untimed;
  }

  Duration period_of(Kind shown) const {
    return late_.of(shown).dur != 0 ? period_ : untimed_period_;
  }

  Duration typical_of(Kind shown, FunctionId function) const {
    const SampledTime time = usual_.of(shown, function);
    const auto frames = static_cast<Duration>(std::max<size_t>(usual_frames_, 1));
    return (time.dur != 0 ? time.dur : period_of(shown) * time.samples) / frames * rounds_;
  }

  /// The calls whose functions each have `least` of the excess, innermost first. They are from the
  /// stack that has most such, and of equals from the one that was seen most.
  std::vector<CallsiteId> find_chain(Kind shown, Duration least, CallsiteId& example) const {
    HashMap<CallsiteId, Duration> times;
    for (const Sighting& sighting : seen_) {
      if (kind_shown_by(stacks_, sighting.stack) == shown)
        times[stacks_.top_of(sighting.stack)] += std::max<Duration>(sighting.dur, 1);
    }
    std::vector<CallsiteId> best;
    std::vector<CallsiteId> chain;
    Duration best_time = 0;
    for (const Sighting& sighting : seen_) {
      if (kind_shown_by(stacks_, sighting.stack) != shown) continue;
      const Duration time = std::exchange(times[stacks_.top_of(sighting.stack)], 0);
      if (time == 0) continue;
      chain.clear();
      stacks_.for_each_call(sighting.stack, [&](CallsiteId call) {
        const FunctionId function = stacks_.function_of(call);
        const auto is_same = [&](CallsiteId other) {
          return stacks_.function_of(other) == function;
        };
        if (excess_of(shown, function) >= least && std::ranges::none_of(chain, is_same))
          chain.push_back(call);
      });
      if (std::pair(chain.size(), time) <= std::pair(best.size(), best_time)) continue;
      best = chain;
      best_time = time;
      example = sighting.stack;
    }
    return best;
  }

  const Index& index_;
  const Stacks& stacks_;
  std::span<const Sighting> seen_;
  StringId slice_;
  const UsualCalls& usual_calls_;
  bool is_of_callers_;
  const Profile& usual_;
  size_t usual_frames_;
  Profile late_;
  /// Each sighting is a whole wait, and no sample.
  bool is_exact_;
  bool is_await_;
  /// How many times the frame does the work of a typical one.
  int64_t rounds_;
  /// For how long a sample stands.
  Duration period_ = 0;
  Duration untimed_period_ = 0;
};

/// Takes `part` of the piece's excess, for a cause that only stacks show.
Share split_off(const Index& index, Share& piece, Kind kind, Duration part,
                const FunctionFinding& function) {
  Share share = piece;
  share.function = function;
  Activity& activity = share.activity;
  if (!is_blocked(activity.kind))
    activity.evidence = std::max(activity.evidence, Evidence::kSampled);
  activity.kind = kind;
  if (!activity.slice && !index.stacks.name_of(function.call).empty()) {
    activity.culprit_name = index.trace.callsites[function.call].function;
    activity.culprit_thread = {};
  }
  share.blame = blame_of(index, activity);
  share.dur = share.excess = share.delay = part;
  piece.dur -= part;
  piece.excess -= part;
  piece.delay -= std::min(piece.delay, part);
  return share;
}

void divide(const Index& index, const Comparison& comparison, Share& piece, Shares& others) {
  for (const Kind shown : {Kind::kReclaim, Kind::kPageFault}) {
    Duration part = std::min(piece.excess, comparison.excess_of(shown));
    if (piece.activity.kind == Kind::kPreempted || part <= 0 || !comparison.is_sure(shown))
      continue;
    // What the samples cannot tell from nothing goes with it.
    if (part >= piece.excess / 2 && !comparison.is_sure(Kind::kUnknown)) part = piece.excess;
    part = std::min(part, piece.dur);
    others.push_back(split_off(index, piece, shown, part, comparison.find(shown, part)));
  }
  if (piece.excess > 0) piece.function = comparison.find(Kind::kUnknown, piece.excess);
}

/// Whether in that time the thread ran for about a period at most, and slept only for locks.
bool has_worked_on(const Index& index, ThreadId thread, Timestamp from, Timestamp to,
                   Duration period) {
  bool has_rested = false;
  index.states.for_each_between(thread.index(), from, to,
                                [&](Id<ThreadState> id, Timestamp, Timestamp) {
                                  const ThreadState row = index.trace.thread_states[id];
                                  has_rested |= index.state_of(row) == RunState::kAsleep &&
                                                row.dur > period / 2 && !is_lock_wait(index, row);
                                });
  return !has_rested &&
         index.states.times_between(thread, from, to)[RunState::kRunning] <= 2 * period;
}

/// A lock's holder may keep it for less than the time between two samples. If it worked on before
/// and after, the nearest samples there show what it was doing.
std::vector<Sighting> with_nearest_samples(const Index& index, const Tally::Entry& entry,
                                           std::span<const Sighting> seen) {
  std::vector<Sighting> all(seen.begin(), seen.end());
  const ThreadId thread = entry.longest.activity.thread;
  const auto add = [&](auto ids, Timestamp edge) {
    for (const SampleId id : ids | std::views::take(1)) {
      const StackSample sample = index.trace.stack_samples[id];
      const Duration period = sample.period_ns.value_or(0);
      const auto [from, to] = std::minmax(sample.ts, edge);
      if (to - from <= kPeriodsOfAHold * period &&
          !index.stacks.python.is_unread(sample.callsite_id) &&
          has_worked_on(index, thread, from, to, period))
        all.push_back({0, sample.callsite_id, period});
    }
  };
  add(std::views::reverse(index.stacks.on_cpu.before(thread.index(), entry.ts)), entry.ts);
  add(index.stacks.on_cpu.since(thread.index(), entry.end), entry.end);
  return all;
}

/// A function is only a guess if most of its time is from the stacks of other waits.
void weigh_twins(const Stacks& stacks, std::span<const Sighting> seen, Share& piece) {
  if (!piece.function.call || std::ranges::none_of(seen, &Sighting::is_of_twin)) return;
  std::array<Profile, 2> by_twin;
  for (const Sighting& sighting : seen) by_twin[sighting.is_of_twin ? 1 : 0].add(stacks, sighting);
  const FunctionId function = stacks.function_of(piece.function.call);
  if (by_twin[1].of(Kind::kUnknown, function).dur > by_twin[0].of(Kind::kUnknown, function).dur)
    piece.activity.evidence = Evidence::kInferred;
}

/// By the stacks of the thread whose time it was.
void name_own_function(const Index& index, const Tally::Entry& entry,
                       std::span<const Sighting> seen, const Baseline& baseline, Share& piece,
                       Shares& others) {
  const Kind kind = piece.activity.kind;
  std::vector<Sighting> widened;
  if (piece.activity.holds_lock() && kind == Kind::kCompute && seen.size() < kLeastSamples)
    seen = widened = with_nearest_samples(index, entry, seen);
  if (seen.empty()) {
    if (!is_blocked(kind) && kind != Kind::kPreempted &&
        index.stacks.has_seen(sampled_thread_of(piece.activity)))
      piece.function.verdict = Verdict::kTooFewSamples;
    return;
  }
  // A loop that has overrun may do the work of those periods too, or skip them.
  if (const int64_t rounds = rounds_in(index, piece.origin); rounds > 1) {
    const Duration repeated = (rounds - 1) * baseline.of(entry.piece).on_path;
    Share rest = piece;
    const size_t before = others.size();
    rest.excess -= repeated;
    divide(index, Comparison(index, entry, seen, baseline, rounds), rest, others);
    rest.excess += repeated;
    if (rest.function.call || others.size() > before) {
      piece = rest;
      return;
    }
  }
  divide(index, Comparison(index, entry, seen, baseline, 1), piece, others);
}

}  // namespace

CallsiteId waiting_call_of(const Stacks& stacks, CallsiteId stack) {
  const CallsiteId own = stacks.innermost_own(stack);
  if (stacks.python.has(own) || (stack && stacks.python.is_unread(stack))) return own;
  if (!own && stacks.python.innermost(stack)) return stacks.python.innermost(stack);
  CallsiteId entry;
  stacks.for_each_call(stack, [&](CallsiteId call) {
    const std::string_view name = stacks.name_of(call);
    if (call != own && stacks.innermost_own(call) == own && !name.empty() && !is_internal(name))
      entry = call;
  });
  return entry ? entry : own;
}

CallsiteId call_of(const Stacks& stacks, const Cause& cause) {
  const Activity& activity = cause.activity;
  if (cause.function.call || activity.waiter == nullptr || cause.excess <= 0)
    return cause.function.call;
  const ThreadId thread = sampled_thread_of(activity);
  const bool is_unseen = thread && thread == activity.thread && !stacks.has_seen(thread);
  return is_unseen ? waiting_call_of(stacks, activity.waiter->stack) : CallsiteId();
}

void name_function(const Index& index, const Tally::Entry& entry, std::span<const Sighting> seen,
                   const Baseline& baseline, Share& piece, Shares& others) {
  // A collection comes in whichever function happens to allocate next.
  if (index.interlude_of(piece.activity.slice) == Interlude::kCollection) return;
  std::vector<Sighting> callers;
  std::vector<Sighting> own;
  std::ranges::partition_copy(seen, std::back_inserter(callers), std::back_inserter(own),
                              &Sighting::is_of_caller);
  name_own_function(index, entry, own, baseline, piece, others);
  if (!callers.empty() && piece.excess > 0) {
    FunctionFinding caller =
        Comparison(index, entry, callers, baseline, 1).find(Kind::kUnknown, piece.excess);
    caller.remote_call = piece.function.call;
    if (index.stacks.python.has(caller.call)) piece.function = caller;
  }
  weigh_twins(index.stacks, piece.function.is_caller ? callers : own, piece);
}

}  // namespace weft::explain
