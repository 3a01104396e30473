// Grouping slow frames into incidents, and incidents into patterns.
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/explain/explanation.h"
#include "analysis/percentile.h"

namespace weft::explain {
namespace {

/// A blame, its device, the stream of its rank, and its function.
using PatternKey = std::tuple<Blame, StringId, StringId, FunctionId>;

/// Every device and rank does work of the same names, but a thread that takes their CPUs is one.
PatternKey key_of(const Index& index, const Cause& cause) {
  if (cause.blame.is_role) return {cause.blame, {}, {}, {}};
  const TaskId task = cause.activity.task;
  const StringId device = task ? index.trace.tasks[task].device : StringId();
  return {cause.blame,
          device,
          device || !cause.origin ? StringId() : index.units[cause.origin].stream,
          {}};
}

/// Tells apart the causes of one kind and culprit that lie in different functions of the program.
class FunctionKeys {
 public:
  FunctionKeys(const Index& index, const Stream& stream) : index_(index) {
    for (const SlowFrame& frame : stream.slow) {
      const FunctionId function = function_of(frame.cause);
      if (!function) continue;
      const auto [known, is_new] = only_function_.try_emplace(frame.cause.blame, function);
      if (known->second != function) known->second = {};
    }
  }

  /// With too few samples, it is taken for the others' if they all agree.
  PatternKey of(const Cause& cause) const {
    PatternKey key = key_of(index_, cause);
    const auto only = only_function_.find(cause.blame);
    if (only != only_function_.end() && !only->second)
      std::get<FunctionId>(key) = function_of(cause);
    return key;
  }

 private:
  /// A hog is one cause, whatever it did.
  FunctionId function_of(const Cause& cause) const {
    const CallsiteId own = index_.stacks.innermost_own(cause.function.call);
    return own && cause.blame.kind != Kind::kPreempted ? index_.stacks.function_of(own)
                                                       : FunctionId();
  }

  const Index& index_;
  /// None where there are several.
  std::map<Blame, FunctionId> only_function_;
};

/// Whether the frame was made late by the same event as those of the incident.
bool belongs_to(const Incident& incident, const SlowFrame& frame, const Stream& stream,
                const Index& index) {
  const Cause& cause = frame.cause;
  const SlowFrame& last = stream.slow[incident.frames.back()];
  const Unit unit = index.units[frame.unit];
  const Unit last_unit = index.units[last.unit];
  return cause.origin <= last.unit || cause.origin == last.cause.origin ||
         cause.ts <= incident.end || unit.ts < last_unit.end() ||
         unit.number - 1 == last_unit.number;
}

/// The frame in which it began, if that is slow; in a spell that builds up, the worst.
size_t choose_lead(const Incident& incident, const Stream& stream, bool is_overload) {
  const auto excess_of = [&](size_t position) { return stream.slow[position].excess; };
  const size_t worst = *std::ranges::max_element(incident.frames, {}, excess_of);
  if (is_overload) return worst;
  for (const size_t position : incident.frames) {
    const SlowFrame& frame = stream.slow[position];
    if (frame.unit == frame.cause.origin && frame.excess >= excess_of(worst) / 2) return position;
  }
  return worst;
}

/// A period of which nearly all gaps are a multiple, since not every repeat need make a frame late.
MaybeInt find_period(std::span<const Incident> incidents, Duration typical) {
  if (incidents.size() < 3) return {};
  std::vector<Duration> gaps;
  for (size_t i = 1; i < incidents.size(); ++i)
    gaps.push_back(incidents[i].ts - incidents[i - 1].ts);
  const auto guess = static_cast<double>(percentile(std::span(gaps), 34));
  if (guess <= 0) return {};
  // A cause shows only once a frame meets it, which may be a frame after it began.
  const double tolerance = std::clamp(static_cast<double>(typical), guess / 50, guess / 10);

  size_t fitting = 0;
  double span = 0;
  double periods = 0;
  for (const Duration gap : gaps) {
    const double multiple = std::round(static_cast<double>(gap) / guess);
    if (multiple < 1 || multiple > 4 ||
        std::abs(static_cast<double>(gap) - multiple * guess) > tolerance)
      continue;
    ++fitting;
    span += static_cast<double>(gap);
    periods += multiple;
  }
  const bool is_periodic = 5 * fitting >= 4 * gaps.size() &&
                           periods <= 2 * static_cast<double>(fitting) &&
                           (gaps.size() > 2 || periods == 2);
  return is_periodic ? MaybeInt(std::llround(span / periods)) : MaybeInt();
}

}  // namespace

void find_patterns(const Index& index, Stream& stream) {
  const FunctionKeys keys(index, stream);
  std::map<PatternKey, size_t> positions;
  for (size_t i = 0; i < stream.slow.size(); ++i) {
    const SlowFrame& frame = stream.slow[i];
    const Unit unit = index.units[frame.unit];
    const Duration typical = unit.dur - frame.excess;
    // Its excess is noise, and not why it is late.
    if (unit.dur == 0 ||
        (typical > unit.deadline.value_or(typical) && frame.excess < typical / 4)) {
      stream.typical_misses.push_back(i);
      continue;
    }
    const Cause& cause = frame.cause;
    const bool is_overload = stream.is_saturated && is_congestion(index, cause.activity);
    const auto [position, is_new] = positions.try_emplace(
        is_overload ? PatternKey({Kind::kQueue, true}, {}, {}, {}) : keys.of(cause),
        stream.patterns.size());
    Pattern& pattern = is_new ? stream.patterns.emplace_back() : stream.patterns[position->second];
    pattern.is_overload = is_overload;
    if (is_new || (!is_overload && !belongs_to(pattern.incidents.back(), frame, stream, index))) {
      pattern.incidents.push_back({.ts = cause.ts, .end = cause.end});
    }
    Incident& incident = pattern.incidents.back();
    incident.frames.push_back(i);
    incident.end = std::max(incident.end, cause.end);
    ++pattern.frames;
  }

  const auto worst_excess = [&](const Incident& incident) {
    return stream.slow[incident.lead].excess;
  };
  for (Pattern& pattern : stream.patterns) {
    for (Incident& incident : pattern.incidents)
      incident.lead = choose_lead(incident, stream, pattern.is_overload);
    pattern.worst =
        std::ranges::max_element(pattern.incidents, {}, worst_excess) - pattern.incidents.begin();
    pattern.period = find_period(pattern.incidents, *stream.typical);
  }
  // With a deadline, each miss is as bad as another. Without, a few frames of noise are not.
  std::ranges::stable_sort(stream.patterns, std::greater(), [&](const Pattern& pattern) {
    double cost = 0;
    for (const Incident& incident : pattern.incidents) {
      for (const size_t frame : incident.frames) {
        cost += stream.missed != 0 ? 1 : static_cast<double>(stream.slow[frame].excess);
      }
    }
    return std::pair(cost, worst_excess(pattern.incidents[pattern.worst]));
  });
}

}  // namespace weft::explain
