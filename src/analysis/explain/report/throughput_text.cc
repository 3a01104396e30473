#include "analysis/explain/report/throughput_text.h"

#include <fmt/format.h>

#include "analysis/explain/report/words.h"
#include "analysis/explain/throughput/checks.h"
#include "analysis/text_table.h"
#include "base/text.h"
#include "trace/query/watched.h"

namespace weft::explain {
namespace {

using enum TextTable::Align;

constexpr size_t kLongestList = 8;
/// Less would be a line that says "0%".
constexpr double kNotableShare = 0.01;
/// Less may be the engine's own overhead, or work for frames at the edge of the trace.
constexpr double kNotableContention = 0.1;

double share(Duration part, Duration whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// "40% in load and 11% in step"
std::string list_parts(const Resource& threads) {
  std::vector<std::string> parts;
  for (const Resource& part : threads.parts | std::views::take(3))
    parts.push_back(fmt::format("{} in {}", format_share(part.used), label(part.name)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// Nothing, or what follows a share: " (12% for other work)".
std::string describe_contention(const Resource& resource) {
  std::vector<std::string> notes;
  if (resource.used_by_others >= kNotableContention)
    notes.push_back(format_share(resource.used_by_others) + " for other work");
  if (resource.maybe_awaiting >= kNotableContention) {
    notes.push_back(format_share(resource.maybe_awaiting) +
                    " in collectives, which may be waiting for another rank");
  }
  if (resource.awaiting_ranks >= kNotableContention) {
    notes.push_back(fmt::format("it waits another {} for {}", format_share(resource.awaiting_ranks),
                                resource.awaited_rank.empty()
                                    ? "other ranks"
                                    : "the rank on " + label(resource.awaited_rank)));
  }
  return notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, "; "));
}

/// "thread main, in use 80% of the time: 40% in load, 11% in step"
std::string describe_use(const Resource& resource) {
  return fmt::format("{}, in use {} of the time{}{}{}", describe(resource),
                     format_share(resource.used), describe_contention(resource),
                     resource.parts.empty() ? "" : ": ", list_parts(resource));
}

std::string describe(const Trace& trace, const IdleTime& idle) {
  const std::string culprit = label(trace.strings[idle.culprit]);
  switch (idle.reason) {
    case IdleReason::kNoFrame: return "its next frame had not begun";
    case IdleReason::kNoTask: return "it got no more tasks";
    case IdleReason::kHost:
      return "its next task was not submitted" + (!idle.culprit ? ""
                                                  : idle.is_thread
                                                      ? "; " + culprit + " was in no slice"
                                                      : "; the host was in " + culprit);
    case IdleReason::kDependency: return "its next task waited for " + culprit;
    case IdleReason::kDispatch: return "its next task was ready, and not yet started";
    case IdleReason::kUnknown: break;
  }
  return "unknown";
}

/// The longest few. A host that is slow to submit is so in many slices, which together may be most.
std::string list_reasons(const Trace& trace, const EngineTime& engine, Duration span) {
  constexpr size_t kShown = 4;
  TextTable table({kRight, kLeft}, "  ");
  const auto is_notable = [&](Duration dur) { return share(dur, span) >= kNotableShare; };
  Duration rest_of_host = 0;
  for (size_t i = 0; i < engine.reasons.size(); ++i) {
    const IdleTime& idle = engine.reasons[i];
    if (i < kShown && is_notable(idle.dur)) {
      table.add_row({format_share(share(idle.dur, span)), describe(trace, idle)});
    } else if (idle.reason == IdleReason::kHost) {
      rest_of_host += idle.dur;
    }
  }
  if (is_notable(rest_of_host)) {
    table.add_row({format_share(share(rest_of_host, span)),
                   "its next task was not submitted; the host was in various short slices"});
  }
  return table.take_text();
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
    text += list_reasons(trace, engine, span);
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

std::string describe_bottleneck(const Throughput& throughput, const std::string& rate) {
  const Resource& bottleneck = throughput.resources.front();
  const bool may_be_paced =
      bottleneck.asleep > bottleneck.used / 2 && throughput.frames_in_flight < 1.01;
  return fmt::format("The bottleneck at {} is {}{}.", rate, describe_use(bottleneck),
                     may_be_paced
                         ? fmt::format("; but it sleeps for {}, so its source may set the pace",
                                       format_share(bottleneck.asleep))
                         : "");
}

}  // namespace

std::string format_rate(double hz) {
  return fmt::format("{:.{}f} fps", hz, hz < 1 ? 3 : hz < 10 ? 2 : hz < 100 ? 1 : 0);
}

std::string describe(const Resource& resource) {
  const std::string name = label(trim(resource.name));
  const std::string threads =
      resource.members == 1 ? "1 thread" : fmt::format("{} threads", resource.members);
  const bool has_namesake = !resource.distinction.empty();
  const std::string distinction = label(resource.distinction);
  switch (resource.type) {
    case Resource::Type::kStage:
      return fmt::format("stage {} ({}{})", name, threads, has_namesake ? ", " + distinction : "");
    case Resource::Type::kThreads: {
      const std::string more = has_namesake ? " (" + distinction + ")" : "";
      if (resource.members > 1) return fmt::format("the {} named {}{}", threads, name, more);
      if (resource.name.empty() && has_namesake) return "the thread with " + distinction;
      // Some producers' names for threads say so already.
      return (name.starts_with("thread ") ? name : "thread " + name) + more;
    }
    case Resource::Type::kEngine: return fmt::format("engine {} of {}", name, label(resource.host));
    case Resource::Type::kBuffers:
      return fmt::format("the {} buffer{} from {}", resource.members,
                         resource.members == 1 ? "" : "s", name);
    case Resource::Type::kQuota: return "the CPU quota of " + name;
    case Resource::Type::kRank: return "the rank on " + name;
    case Resource::Type::kCpus: break;
  }
  return fmt::format("the CPUs ({})", resource.members);
}

std::string describe_limit(const Throughput& throughput) {
  std::string rate = format_rate(throughput.rate_hz);
  if (throughput.since_frame)
    rate += fmt::format(" (in the backlog from frame {})", *throughput.since_frame);
  const std::vector<Resource>& resources = throughput.resources;
  auto busiest = resources.begin();
  std::string limit = fmt::format("The limit at {} is ", rate);
  switch (throughput.limit) {
    case Limit::kResource: return describe_bottleneck(throughput, rate);
    case Limit::kBuffers:
      for (; busiest != resources.end() && busiest->type == Resource::Type::kBuffers; ++busiest)
        limit += (busiest == resources.begin() ? "" : " and ") + describe(*busiest);
      break;
    case Limit::kQuota:
      return fmt::format("{}{}{}, which stops the work for {} of the time.", limit,
                         busiest->is_inferred ? "probably " : "", describe(*busiest),
                         format_share(busiest->used));
    case Limit::kRank:
      return fmt::format("{}{}, which collectives wait for {} of the time.", limit,
                         describe(*busiest), format_share(busiest->used));
    case Limit::kOneAtATime:
      if (busiest != resources.end() && !busiest->parts.empty() && busiest->used > 0.5)
        return fmt::format("Frames run one at a time, so the limit at {} is {}.", rate,
                           describe_use(*busiest));
      limit += "that frames run one at a time";
      break;
    case Limit::kInFlight:
      limit +=
          fmt::format("that only {} frames are in flight at a time", throughput.most_in_flight);
      break;
    case Limit::kSource: limit = "The source sets the pace, " + rate; break;
    case Limit::kClock: limit = "The clock sets the pace, " + rate; break;
    case Limit::kUnknown: limit += "unknown: frames pile up, and nothing in the trace is full";
  }
  if (busiest == resources.end()) return limit + '.';
  return fmt::format("{}; the {} is {}.", limit,
                     throughput.limit == Limit::kUnknown ? "busiest" : "next bottleneck",
                     describe_use(*busiest));
}

std::string describe_throughput(const Index& index, std::span<const Throughput> streams) {
  std::string text;
  for (const Throughput& throughput : streams) {
    const std::vector<Resource>& resources = throughput.resources;
    if (resources.empty() || (resources.size() == 1 && resources.front().parts.empty())) continue;
    text += fmt::format("\nIn use by {}, with {:.1f} frames in flight\n",
                        label(index.units.name_of(throughput.stream)), throughput.frames_in_flight);
    TextTable table({kRight, kLeft}, "  ");
    for (const Resource& resource : resources | std::views::take(kLongestList)) {
      const bool is_awaited =
          resource.type == Resource::Type::kQuota || resource.type == Resource::Type::kRank;
      table.add_row({format_share(resource.used), (is_awaited ? "waiting for " : "") +
                                                      describe(resource) +
                                                      describe_contention(resource)});
      for (const Resource& part : resource.parts) {
        if (part.used >= kNotableShare)
          table.add_row({format_share(part.used), "  in " + label(part.name)});
      }
    }
    text += table.take_text() + note_the_rest(resources.size(), kLongestList);
  }
  return text + describe_engines(index) + describe_checks(index);
}

}  // namespace weft::explain
