#include <fmt/core.h>

#include <set>

#include "analysis/explain/explanation.h"
#include "trace/clock_uses.h"
#include "trace/machine_facts.h"
#include "trace/query/callsites.h"

namespace weft::explain {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kMostLines = 20;

void check_scheduler(const Index& index, Lines& lines) {
  if (index.trace.threads.empty()) return;
  if (index.trace.thread_states.empty()) {
    lines.emplace_back(
        "the trace has no scheduler data, so a slice that took longer may have computed, slept or "
        "been preempted; weft record takes that as root, with the default --sources, and so can "
        "Perfetto");
    return;
  }
  if (!index.sees_all_threads && !index.sched.empty()) {
    lines.emplace_back(
        "the scheduler data is only of your own threads, with no wake-ups, so waits for locks, for "
        "I/O and to wake show as sleep, and other programs have no names; record as root to see "
        "them");
  }
  for (const Stage& stage : index.stages) {
    const ThreadId thread = stage.threads.front();
    if (!index.states.all(thread.index()).empty() ||
        std::ranges::binary_search(index.misaligned, thread)) {
      continue;
    }
    lines.push_back(fmt::format(
        "thread {} has no scheduler data, so its slices may have computed, slept or been preempted",
        name_of(index.trace, thread)));
    break;
  }
}

/// Whether lost events may hide some of the unit's path.
bool is_clouded(const Index& index, const Unit& unit) {
  return index.losses.may_hide(unit.end_track, unit.ts, unit.end()) ||
         (!index.sched.empty() && index.kernel_losses.overlaps(0, unit.ts, unit.end()));
}

void check_unreported(const Index& index, Lines& lines) {
  std::set<ProcessId> at_work;
  for (const ThreadId thread : index.trace.threads.ids()) {
    if (index.is_in_pipeline(thread)) at_work.insert(index.trace.threads[thread].upid);
  }
  const auto applies = [&](const Loss& loss) {
    return loss.reason == LossReason::kNotReported && (!loss.upid || at_work.contains(loss.upid));
  };
  const auto has_any = [&](bool of_probe) {
    return std::ranges::any_of(index.trace.losses.rows(), [&](const Loss& loss) {
      return applies(loss) && index.trace.strings[loss.source].starts_with("probe of ") == of_probe;
    });
  };
  if (has_any(true))
    lines.emplace_back("some calls of a probed function are missing; weft summary says when");
  if (!has_any(false)) return;
  lines.emplace_back(
      "a library did not report all its events, such as operators, so a cause may name only the "
      "slice around them");
}

void check_losses(const Explanation& explanation, Lines& lines) {
  const Index& index = explanation.index();
  const Trace& trace = index.trace;
  size_t clouded = 0;
  for (const Stream& stream : explanation.streams()) {
    clouded += std::ranges::count_if(stream.all_slow,
                                     [&](UnitId id) { return is_clouded(index, index.units[id]); });
  }
  const auto may_lack_frames = [&](const std::vector<UnitId>& stream) {
    return index.losses.may_hide(index.units[stream.front()].end_track, kMinTimestamp,
                                 kMaxTimestamp);
  };
  const auto is_of_frames_or_slices = [](const Loss& loss) {
    return !loss.kernel_only && !takes_a_stretch(loss.reason) &&
           loss.reason != LossReason::kNotReported;
  };
  const bool lacks_frames = (index.units.streams.empty() && !index.losses.empty()) ||
                            std::ranges::any_of(index.units.streams, may_lack_frames) ||
                            std::ranges::any_of(trace.losses.rows(), is_of_frames_or_slices);
  if (clouded == 0 && !lacks_frames) return;
  lines.push_back(fmt::format("events were lost{}{}; weft summary says where, and how to keep them",
                              clouded == 0
                                  ? ""
                                  : fmt::format(" during {}, so some of that time may be unknown",
                                                format_count(clouded, "slow frame")),
                              lacks_frames ? ", and frames may be missing" : ""));
}

/// What the error of a clock spoils, the mildest first.
enum class Spoilt : uint8_t { kTaskDelays, kWaitsBetweenTraces, kSchedulerData };

std::map<ClockId, Spoilt> find_spoilt(const Explanation& explanation) {
  const Index& index = explanation.index();
  const ClockErrors& errors = index.clock_errors;
  std::map<ClockId, Spoilt> spoilt;
  const auto blame = [&](const ClockErrors::Worst& worst, Spoilt what) {
    const ClockId clock =
        errors.size_of(worst[0]) >= errors.size_of(worst[1]) ? worst[0] : worst[1];
    spoilt[clock] = std::max(spoilt[clock], what);
  };
  for (const ThreadId thread : index.misaligned)
    blame(errors.against_kernel(thread), Spoilt::kSchedulerData);

  Duration shortest = kMaxDuration;
  for (const Stream& stream : explanation.streams())
    shortest = std::min(shortest, stream.typical.value_or(shortest));
  const auto compare = [&](Lane one, Lane other, Spoilt what) {
    const ClockErrors::Worst worst = errors.between(one, other);
    if (!is_negligible(errors.size_of(worst), shortest)) blame(worst, what);
  };
  ThreadId first_host;
  for (const TaskId id : index.trace.tasks.ids()) {
    const ThreadId host = index.trace.tasks[id].submit_utid;
    if (index.units.of_task[id.index()].empty() && !index.is_in_pipeline(host)) continue;
    compare({.task = id}, {host}, Spoilt::kTaskDelays);
    if (!first_host) first_host = host;
    if (host) compare({first_host}, {host}, Spoilt::kWaitsBetweenTraces);
  }
  return spoilt;
}

void check_clocks(const Explanation& explanation, Lines& lines) {
  const Trace& trace = explanation.index().trace;
  for (const auto& [id, spoilt] : find_spoilt(explanation) | std::views::take(kMostLines)) {
    const Clock clock = trace.clocks[id];
    const std::string_view name = trace.strings[clock.name];
    const std::string error = clock.error_ns ? "may be off by " + format_duration(*clock.error_ns)
                                             : "has an unknown error";
    if (spoilt == Spoilt::kTaskDelays) {
      lines.push_back(fmt::format(
          "clock {} {}, so dispatch and completion within that are unknown; sync it more often",
          name, error));
      continue;
    }
    const auto keys = trace.metadata.column<&Metadata::name>();
    const auto advice =
        std::ranges::find(keys, trace.strings.find(std::string(kToAlignKey).append(name)));
    lines.push_back(fmt::format(
        "the alignment of {} {}, so {}; {}", name, error,
        spoilt == Spoilt::kSchedulerData
            ? "one trace's scheduler data is not used for another's threads"
            : "a wait of one trace for another is not followed unless it is longer",
        advice == keys.end()
            ? "merge the traces again"
            : trace.strings[trace.metadata[Id<Metadata>(advice - keys.begin())].value]));
  }
}

/// A stripped binary matters where a function would have been named.
void check_names(const Explanation& explanation, Lines& lines) {
  const Stacks& stacks = explanation.index().stacks;
  const auto lacks_name = [&](const SlowFrame& frame) {
    const CallsiteId own = stacks.innermost_own(frame.cause.function.call);
    return own && stacks.name_of(own).empty();
  };
  if (!explanation.streams().empty() &&
      std::ranges::none_of(explanation.streams(), [&](const Stream& stream) {
        return std::ranges::any_of(stream.slow, lacks_name);
      }))
    return;
  if (std::string advice = advise_on_names(explanation.index().trace); !advice.empty())
    lines.push_back(std::move(advice));
}

/// Without the timer's ticks or the scheduler's own count, stolen time looks like running.
void check_steal(const Explanation& explanation, Lines& lines) {
  const Trace& trace = explanation.index().trace;
  const auto blames_compute = [](const Stream& stream) {
    return std::ranges::any_of(stream.slow, [](const SlowFrame& frame) {
      return frame.cause.blame.kind == Kind::kCompute;
    });
  };
  if (!trace.interrupts.empty() || std::ranges::none_of(explanation.streams(), blames_compute) ||
      std::ranges::any_of(trace.sched.column<&Sched::charged_ns>(),
                          [](MaybeInt ns) { return ns.value_or(0) > 0; })) {
    return;
  }
  const StringId load = trace.strings.find(machine_facts::kLoadCategory);
  for (const Counter sample : trace.counters.rows()) {
    const Track track = trace.tracks[sample.track_id];
    if (track.category != load || !trace.strings[track.name].ends_with(machine_facts::kSteal) ||
        !std::visit([](auto percent) { return percent > 0; }, sample.value)) {
      continue;
    }
    lines.emplace_back(
        "the hypervisor took time from this machine, and without interrupts in the trace that "
        "shows as compute; record as root, with the default --sources");
    return;
  }
}

/// A library that stops reporting operators says why, in a warning that begins with the stream.
std::string reason_for_bare_frames(const Trace& trace, std::string_view stream) {
  const std::string prefix = std::string(stream) + ": ";
  for (const Log log : trace.logs.rows()) {
    const std::string_view message = trace.strings[log.message];
    if (log.level == LogLevel::kWarning && message.starts_with(prefix))
      return fmt::format("; {} says: {}", trace.strings[log.source], message.substr(prefix.size()));
  }
  return {};
}

void check_frames(const Explanation& explanation, Lines& lines) {
  const Index& index = explanation.index();
  if (index.units.unscoped != 0) {
    lines.push_back(fmt::format(
        "{} went from thread to thread with no WEFT_FRAME_SCOPE, so only wake-ups show the way",
        format_count(index.units.unscoped, "frame")));
  }
  for (const Stream& stream : explanation.streams()) {
    if (stream.first_bare_frame) {
      lines.push_back(
          fmt::format("from frame {} on, {} has far fewer slices, so causes there are coarser{}",
                      *stream.first_bare_frame, index.units.name_of(stream.name),
                      reason_for_bare_frames(index.trace, index.units.name_of(stream.name))));
    }
    if (stream.slow.size() < stream.all_slow.size()) {
      lines.push_back(fmt::format(
          "only the slowest {} of {} are grouped by cause; mark frames, or pick a slice with --per",
          format_count(stream.slow.size()), format_count(stream.all_slow.size(), "slow frame")));
    }
    if (lines.size() >= kMostLines) break;
    if (stream.slow.empty() || stream.calm_frames >= 5) continue;
    lines.push_back(fmt::format("what is typical of {} rests on only {}; record for longer",
                                index.units.name_of(stream.name),
                                format_count(stream.calm_frames, "frame")));
  }
}

}  // namespace

std::vector<std::string> list_limits(const Explanation& explanation) {
  Lines lines;
  check_losses(explanation, lines);
  if (explanation.streams().empty()) return lines;
  check_unreported(explanation.index(), lines);
  check_scheduler(explanation.index(), lines);
  check_clocks(explanation, lines);
  check_steal(explanation, lines);
  check_frames(explanation, lines);
  check_names(explanation, lines);
  return lines;
}

}  // namespace weft::explain
