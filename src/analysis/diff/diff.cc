#include "analysis/diff/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "analysis/diff/pairing.h"
#include "analysis/diff/streams.h"
#include "analysis/diff/warnings.h"
#include "base/parallel.h"

namespace weft::diff {
namespace {

/// A smaller change is called none, unless the gate's limit is lower still.
constexpr double kLeastChange = 0.03;

Estimate to_share(const Estimate& logarithm) {
  return {std::expm1(logarithm.value), std::expm1(logarithm.low), std::expm1(logarithm.high)};
}

Estimate measure_shift(const Series& series, double errors) {
  const double shift = series.shift();
  const double margin = errors * series.error();
  return {shift, shift - margin, shift + margin};
}

std::optional<double> gauge_change(const Observations& before, const Observations& after) {
  const auto old_gaps = blocks_of(before.gaps, 25);
  const auto new_gaps = blocks_of(after.gaps, 25);
  if (!old_gaps || !new_gaps) return std::nullopt;
  return Series{*old_gaps, *new_gaps}.logarithms().shift();
}

bool count_changed(const Comparison& comparison) {
  const Side& before = comparison.before;
  const Side& after = comparison.after;
  if (!is_operator(comparison.measure) || before.count == 0 || after.count == 0) return false;
  if (!before.per_frame || !after.per_frame) return false;
  // As much as counts of chance events would differ says nothing.
  const double chance = 2 / std::sqrt(static_cast<double>(std::min(before.count, after.count)));
  return std::abs(*after.per_frame - *before.per_frame) >
         std::max(chance, kLeastChange) * *before.per_frame;
}

void judge_wait(Pair& pair, double errors) {
  Comparison& comparison = pair.comparison;
  const Estimate change = *(comparison.change_ns = measure_shift(*pair.series, errors));
  const double old_ns = level_of(pair.series->before);
  if (old_ns > 0) {
    comparison.change = {change.value / old_ns, std::max(change.low / old_ns, -1.0),
                         change.high / old_ns};
  }
  // Waits move with the machine's load, so only a change that a frame would feel is news.
  const double least = std::max({0.02 * pair.period_ns, 0.1 * old_ns, 10.0 * kMicrosecond});
  if (change.excludes_zero() && std::abs(change.value) > least) {
    comparison.verdict = change.value > 0 ? Verdict::kSlower : Verdict::kFaster;
  }
}

/// Whether it is slower only against the rest. A faster machine would show that, but so would a
/// change that sped up all the others.
bool has_only_lagged(const Comparison& comparison) {
  return comparison.own && comparison.own->low > 0 && comparison.change->value <= 0.01;
}

void judge_time(Pair& pair, const OwnChange& own_change, double errors, double least) {
  Comparison& comparison = pair.comparison;
  const Estimate shift = measure_shift(pair.timing.series, errors);
  const Estimate change = *(comparison.change = to_share(shift));
  const Estimate own = *(comparison.own = to_share(own_change.change));
  const double old_ns = std::max(level_of(pair.series->before), 1.0);
  comparison.change_ns = {change.value * old_ns, change.low * old_ns, change.high * old_ns};
  comparison.basis = own_change.basis;
  if (own.excludes_zero() && std::abs(own.value) > least) {
    comparison.verdict = own.value > 0 ? Verdict::kSlower : Verdict::kFaster;
    // Only a machine that was seen to wander so far is believed to have sped up the rest.
    const double machine_gain = own_change.change.value - shift.value;
    if (has_only_lagged(comparison) && machine_gain > 4 * pair.timing.series.wander())
      comparison.verdict = Verdict::kSlowerOrMachine;
  } else if (change.excludes_zero() && std::abs(change.value) > least &&
             std::abs(shift.value) > pair.timing.slack) {
    comparison.verdict = change.value > 0 ? Verdict::kSlowerOrMachine : Verdict::kFasterOrMachine;
  }
}

/// A paced program waits longer between frames when its work gets quicker.
void excuse_idling(std::vector<Pair>& pairs) {
  const auto gain_of = [](const Pair& pair) {
    return pair.timing.weight * pair.comparison.change->value;
  };
  double saved = 0;
  for (const Pair& pair : pairs) {
    if (is_operator(pair.comparison.measure) && !pair.may_be_idle) {
      saved -= gain_of(pair);
    }
  }
  for (Pair& pair : pairs) {
    pair.comparison.takes_up_slack =
        pair.may_be_idle && gain_of(pair) > 0 && saved > gain_of(pair) / 2;
  }
}

Gate apply_gate(std::vector<Comparison>& comparisons, double limit) {
  Gate gate = Gate::kPassed;
  for (Comparison& comparison : comparisons) {
    if (!comparison.own || comparison.takes_up_slack) continue;
    comparison.regression = comparison.verdict == Verdict::kSlower && comparison.own->value > limit;
    const bool shown = comparison.verdict == Verdict::kSlowerOrMachine ||
                       comparison.verdict == Verdict::kSlower ||
                       comparison.measure == Measure::kFrame;
    const double growth =
        has_only_lagged(comparison) ? comparison.own->value : comparison.change->value;
    comparison.unclear = !comparison.regression && shown && growth > limit;
    if (comparison.regression) gate = Gate::kRegression;
    if (comparison.unclear && gate == Gate::kPassed) gate = Gate::kUnclear;
  }
  return gate;
}

void sort(std::vector<Comparison>& comparisons) {
  std::ranges::stable_sort(comparisons, {}, [](const Comparison& comparison) {
    const double size = comparison.own ? comparison.own->value
                        : comparison.change_ns
                            ? comparison.change_ns->value
                            : static_cast<double>(comparison.after.time.value_or(0) -
                                                  comparison.before.time.value_or(0));
    const int rank = is_operator(comparison.measure) ? 0 : is_wait(comparison.measure) ? 2 : 1;
    return std::tuple(!comparison.regression, rank, !comparison.change_ns, -std::abs(size));
  });
}

}  // namespace

Diff compare(const Trace& old_trace, const Trace& new_trace, std::optional<double> fail_over) {
  const bool use_scheduler = !old_trace.thread_states.empty() && !new_trace.thread_states.empty();
  std::array<Observations, 2> runs;
  in_parallel(runs.size(), [&](size_t run) {
    runs[run] = observe(run == 0 ? old_trace : new_trace, use_scheduler);
  });
  const auto& [before, after] = runs;
  auto [pairs, untimed] = pair_up(before, after);
  const std::optional<double> gauge = gauge_change(before, after);
  runs = {};

  size_t timed = 0;
  std::vector<Timing> operators;
  for (const Pair& pair : pairs) {
    if (is_wait(pair.comparison.measure)) continue;
    ++timed;
    if (!is_operator(pair.comparison.measure)) continue;
    operators.push_back(pair.timing);
    if (pair.may_be_idle) operators.back().weight = 0;
  }
  const double errors = errors_for(timed);
  const Machine machine(std::move(operators), gauge, errors);

  const double least = std::min(kLeastChange, fail_over.value_or(kLeastChange));
  size_t next_operator = 0;
  for (Pair& pair : pairs) {
    Comparison& comparison = pair.comparison;
    if (is_wait(comparison.measure)) {
      judge_wait(pair, errors);
    } else if (is_operator(comparison.measure)) {
      judge_time(pair, machine.of_operator(next_operator++), errors, least);
    } else {
      judge_time(pair, machine.of_whole(pair.timing, pair.cpu_waits), errors, least);
    }
  }
  excuse_idling(pairs);

  Diff diff;
  diff.fail_over = fail_over;
  diff.comparisons = std::move(untimed);
  for (Comparison& comparison : diff.comparisons) {
    comparison.verdict = comparison.before.count == 0  ? Verdict::kAppeared
                         : comparison.after.count == 0 ? Verdict::kVanished
                                                       : Verdict::kTooFew;
  }
  for (Pair& pair : pairs) diff.comparisons.push_back(std::move(pair.comparison));
  for (Comparison& comparison : diff.comparisons)
    comparison.count_changed = count_changed(comparison);
  if (timed == 0) {
    diff.gate = Gate::kNothingCompared;
  } else if (fail_over) {
    diff.gate = apply_gate(diff.comparisons, *fail_over);
  }
  sort(diff.comparisons);
  diff.streams = compare_streams(old_trace, new_trace, errors);
  diff.versions = compare_versions(old_trace, new_trace);
  if (const auto common = machine.common_change()) diff.common_change = std::expm1(*common);
  if (gauge) diff.gauge_change = std::expm1(*gauge);
  diff.warnings = warnings_about(diff, old_trace, new_trace);
  return diff;
}

}  // namespace weft::diff
