#include "analysis/explain/report/throughput_text.h"

#include <fmt/core.h>

#include "analysis/explain/report/words.h"
#include "analysis/explain/throughput/checks.h"
#include "analysis/text_table.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

using enum TextTable::Align;

constexpr size_t kLongestList = 8;

std::string format_rate(double hz) {
  return fmt::format("{:.{}f} fps", hz, hz < 1 ? 3 : hz < 100 ? 1 : 0);
}

double share(Duration part, Duration whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::string describe(const Resource& resource) {
  switch (resource.type) {
    case Resource::Type::kStage:
      return fmt::format(
          "stage {} ({})", label(resource.name),
          resource.members == 1 ? "1 thread" : fmt::format("{} threads", resource.members));
    case Resource::Type::kEngine:
      return fmt::format("engine {} of {}", label(resource.name), label(resource.host));
    case Resource::Type::kCpus: break;
  }
  return fmt::format("the CPUs ({})", resource.members);
}

std::string describe(const Trace& trace, const IdleTime& idle) {
  const std::string culprit = label(trace.strings[idle.culprit]);
  switch (idle.reason) {
    case IdleReason::kNoFrame: return "its next frame had not begun";
    case IdleReason::kNoTask: return "it got no more tasks";
    case IdleReason::kHost: return "its next task was not submitted; the host was in " + culprit;
    case IdleReason::kDependency: return "its next task waited for " + culprit;
    case IdleReason::kDispatch: return "its next task was ready, and not yet started";
    case IdleReason::kUnknown: break;
  }
  return "unknown";
}

std::string describe_engines(const Index& index) {
  const Trace& trace = index.trace;
  const Duration span = watched_time(trace).total();
  if (span == 0) return "";
  std::string whole =
      trace.outside.slices_named ? "these " + format_duration(span) : "the whole trace";
  if (span != bounds_of(trace).length()) whole = "the time in which nothing was lost";
  std::vector<EngineTime> engines = find_idle_reasons(index);
  std::ranges::stable_sort(engines, std::greater(), &EngineTime::busy);
  std::string text;
  for (const EngineTime& engine : engines | std::views::take(kLongestList)) {
    const Track track = trace.tracks[engine.engine];
    text += fmt::format("\nEngine {} of {} was idle {} of {}\n", label(trace.strings[track.name]),
                        label(trace.strings[track.device]), format_share(share(engine.idle, span)),
                        whole);
    TextTable table({kRight, kLeft}, "  ");
    for (const IdleTime& idle : engine.reasons | std::views::take(4)) {
      if (share(idle.dur, span) >= 0.005)
        table.add_row({format_share(share(idle.dur, span)), describe(trace, idle)});
    }
    text += table.take_text();
  }
  return text + note_the_rest(engines.size(), kLongestList);
}

std::string describe_checks(const Index& index) {
  constexpr size_t kShown = 3;
  std::string text;
  for (const Check& check : run_checks(index)) {
    if (check.examined == 0) continue;
    size_t flagged = 0;
    for (const Finding& finding : check.findings) flagged += finding.flagged;
    text +=
        fmt::format("{}{}: {} of {}\n", text.empty() ? "\n" : "", check.title,
                    flagged == 0 ? "none" : format_count(flagged), format_count(check.examined));
    for (const Finding& finding : check.findings | std::views::take(kShown)) {
      text += fmt::format(
          "  {}: {} of {}, mean {}, worst {} at {}{}\n", label(index.trace.strings[finding.name]),
          format_count(finding.flagged), format_count(finding.count), format_duration(finding.mean),
          format_duration(finding.worst), format_moment(finding.worst_ts - index.trace.origin),
          finding.note.empty() ? "" : fmt::format(" ({})", finding.note));
    }
    text += note_the_rest(check.findings.size(), kShown);
  }
  return text;
}

}  // namespace

std::string describe_limit(const Throughput& throughput) {
  std::string rate = format_rate(throughput.rate_hz);
  if (throughput.since_frame)
    rate += fmt::format(" (in the backlog from frame {})", *throughput.since_frame);
  if (throughput.limit == Limit::kResource) {
    const Resource& bottleneck = throughput.resources.front();
    const bool may_be_paced =
        bottleneck.asleep > bottleneck.used / 2 && throughput.frames_in_flight < 1.01;
    return fmt::format("The bottleneck at {} is {}, in use {} of the time{}.", rate,
                       describe(bottleneck), format_share(bottleneck.used),
                       may_be_paced
                           ? fmt::format("; but it sleeps for {}, so its source may set the pace",
                                         format_share(bottleneck.asleep))
                           : "");
  }
  const std::string limit =
      throughput.limit == Limit::kOneAtATime
          ? fmt::format("The limit at {} is that frames run one at a time", rate)
          : fmt::format("The source sets the pace, {}", rate);
  if (throughput.resources.empty()) return limit + '.';
  const Resource& busiest = throughput.resources.front();
  return fmt::format("{}; the next bottleneck is {}, in use {} of the time.", limit,
                     describe(busiest), format_share(busiest.used));
}

std::string describe_throughput(const Index& index, std::span<const Throughput> streams) {
  std::string text;
  for (const Throughput& throughput : streams) {
    if (throughput.resources.size() < 2) continue;
    text += fmt::format("\nIn use by {}, with {:.1f} frames in flight\n",
                        label(index.trace.strings[throughput.stream]), throughput.frames_in_flight);
    TextTable table({kRight, kLeft}, "  ");
    for (const Resource& resource : throughput.resources | std::views::take(kLongestList)) {
      table.add_row({format_share(resource.used), describe(resource)});
    }
    text += table.take_text() + note_the_rest(throughput.resources.size(), kLongestList);
  }
  return text + describe_engines(index) + describe_checks(index);
}

}  // namespace weft::explain
