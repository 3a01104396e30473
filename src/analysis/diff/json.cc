#include <cmath>

#include "analysis/diff/report.h"
#include "analysis/json.h"

namespace weft::diff {
namespace {

/// Further digits would be noise, and could differ between maths libraries.
double rounded(double share) { return std::round(share * 1e6) / 1e6 + 0.0; }
Json share(std::optional<double> value) { return value ? Json(rounded(*value)) : Json(); }

Json describe(const std::optional<Estimate>& estimate, auto number) {
  if (!estimate) return {};
  return {{"value", number(estimate->value)},
          {"low", number(estimate->low)},
          {"high", number(estimate->high)}};
}

Json describe(const Side& side) {
  return {
      {"count", side.count}, {"per_frame", share(side.per_frame)}, {"time_ns", or_null(side.time)}};
}

Json describe(const Comparison& comparison) {
  return {{"measure", name_of(comparison.measure)},
          {"name", comparison.name},
          {"category", comparison.category},
          {"stream", or_null(comparison.stream)},
          {"verdict", name_of(comparison.verdict)},
          {"regression", comparison.regression},
          {"unclear", comparison.unclear},
          {"old", describe(comparison.before)},
          {"new", describe(comparison.after)},
          {"change_ns", describe(comparison.change_ns, [](double ns) { return std::llround(ns); })},
          {"change", describe(comparison.change, rounded)},
          {"own_change", describe(comparison.own, rounded)},
          {"basis", comparison.own ? Json(name_of(comparison.basis)) : Json()},
          {"count_changed", comparison.count_changed},
          {"takes_up_slack", comparison.takes_up_slack}};
}

Json describe(const FrameCounts& counts) {
  return {{"frames", counts.frames}, {"missed", counts.missed}, {"dropped", counts.dropped}};
}

Json describe(const StreamComparison& stream) {
  return {{"name", stream.name},
          {"old", describe(stream.before)},
          {"new", describe(stream.after)},
          {"late_change", describe(stream.late_change, rounded)}};
}

Json describe(const VersionChange& version) {
  return {{"name", version.name}, {"old", version.old_values}, {"new", version.new_values}};
}

Json describe_each(const auto& items) {
  return weft::describe_each(items, [](const auto& item) { return describe(item); });
}

}  // namespace

std::string_view name_of(Measure measure) {
  switch (measure) {
    case Measure::kSelf: return "self";
    case Measure::kExecution: return "execution";
    case Measure::kSliceTotal: return "slice_total";
    case Measure::kTaskTotal: return "task_total";
    case Measure::kFrame: return "frame";
    case Measure::kFrameTail: return "frame_tail";
    case Measure::kQueue: return "queue";
    case Measure::kCompletion: return "completion";
    case Measure::kRunnable: return "runnable";
    case Measure::kBlocked: return "blocked";
    case Measure::kFrameRunnable: return "frame_runnable";
  }
  return "";
}

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kSame: return "same";
    case Verdict::kSlower: return "slower";
    case Verdict::kFaster: return "faster";
    case Verdict::kSlowerOrMachine: return "slower_or_machine";
    case Verdict::kFasterOrMachine: return "faster_or_machine";
    case Verdict::kAppeared: return "appeared";
    case Verdict::kVanished: return "vanished";
    case Verdict::kTooFew: return "too_few";
  }
  return "";
}

std::string_view name_of(Basis basis) {
  switch (basis) {
    case Basis::kNone: return "none";
    case Basis::kClock: return "clock";
    case Basis::kTwins: return "twins";
    case Basis::kOperators: return "operators";
  }
  return "";
}

std::string_view name_of(Gate gate) {
  switch (gate) {
    case Gate::kOff: return "off";
    case Gate::kPassed: return "passed";
    case Gate::kUnclear: return "unclear";
    case Gate::kRegression: return "regression";
    case Gate::kNothingCompared: return "nothing_compared";
  }
  return "";
}

std::string as_json(const Diff& diff) {
  const Json json = {{"schema_version", kSchemaVersion},
                     {"warnings", diff.warnings},
                     {"fail_over", share(diff.fail_over)},
                     {"gate", name_of(diff.gate)},
                     {"common_change", share(diff.common_change)},
                     {"gauge_change", share(diff.gauge_change)},
                     {"versions", describe_each(diff.versions)},
                     {"streams", describe_each(diff.streams)},
                     {"comparisons", describe_each(diff.comparisons)}};
  return dump(json, 2) + '\n';
}

}  // namespace weft::diff
