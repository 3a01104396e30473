#include "analysis/diff/warnings.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/summary/summary.h"

namespace weft::diff {
namespace {

void add_faults(std::string_view side, const Trace& trace, std::vector<std::string>& warnings) {
  for (const std::string& warning : trace.warnings) {
    warnings.push_back(fmt::format("{}: {}", side, warning));
  }
  if (trace.losses.empty()) return;
  const auto kernel_only = trace.losses.column<&Loss::kernel_only>();
  const auto of_program = std::ranges::find(kernel_only, 0);
  const bool programs_lost = of_program != kernel_only.end();
  const Loss loss = trace.losses[Id<Loss>(programs_lost ? of_program - kernel_only.begin() : 0)];
  warnings.push_back(fmt::format(
      "{} lost events in {}, so {}: {}", side, format_count(trace.losses.size(), "place"),
      programs_lost ? "what touches them is left out" : "its waits may seem shorter",
      remedy_for(loss.reason, trace.strings[loss.source])));
}

/// Operators in which twice the limit would not have shown.
void add_blind_spots(const Diff& diff, std::vector<std::string>& warnings) {
  constexpr Duration kLeastWorthSaying = 20 * kMicrosecond;
  size_t noisy = 0;
  size_t rare = 0;
  for (const Comparison& comparison : diff.comparisons) {
    if (!is_operator(comparison.measure)) continue;
    if (comparison.verdict == Verdict::kTooFew && comparison.stream) ++rare;
    if (comparison.verdict == Verdict::kSame && *comparison.before.time >= kLeastWorthSaying &&
        comparison.own->value - comparison.own->low > std::max(2 * *diff.fail_over, 0.1)) {
      ++noisy;
    }
  }
  if (noisy > 0) {
    warnings.push_back(fmt::format(
        "{} varied too much to show a change of {:g}%; record for longer, or on a quieter machine",
        format_count(noisy, "operator"), std::max(200 * *diff.fail_over, 10.0)));
  }
  if (rare > 0) {
    warnings.push_back(fmt::format("{} ran in too few frames to compare; it takes 16 in each trace",
                                   format_count(rare, "operator")));
  }
}

}  // namespace

std::vector<std::string> warnings_about(const Diff& diff, const Trace& old_trace,
                                        const Trace& new_trace) {
  std::vector<std::string> warnings;
  add_faults("OLD", old_trace, warnings);
  add_faults("NEW", new_trace, warnings);
  if (old_trace.thread_states.empty() != new_trace.thread_states.empty()) {
    warnings.push_back(
        fmt::format("only {} has scheduler events, so waits of threads are not compared",
                    old_trace.thread_states.empty() ? "NEW" : "OLD"));
  }
  for (const StreamComparison& stream : diff.streams) {
    if (stream.before.frames > 0 && stream.after.frames > 0) continue;
    warnings.push_back(fmt::format("only {} has the stream {}, so its work is not compared",
                                   stream.before.frames > 0 ? "OLD" : "NEW", stream.name));
  }
  if (diff.gate == Gate::kNothingCompared) {
    warnings.emplace_back(
        "nothing could be compared: no frame, slice or task is whole 16 times in both traces");
  } else if (diff.gate == Gate::kUnclear) {
    warnings.emplace_back(
        "NEW may be slower by more than the limit, but another speed of the machine would look the "
        "same; record "
        "both again, one right after the other");
  }
  if (diff.fail_over && diff.gate != Gate::kNothingCompared) add_blind_spots(diff, warnings);
  return warnings;
}

}  // namespace weft::diff
