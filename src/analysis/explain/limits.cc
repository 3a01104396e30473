#include <fmt/core.h>

#include "analysis/explain/explanation.h"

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
  if (!index.sees_all_threads) {
    lines.emplace_back(
        "the scheduler data is only of your own threads, with no wake-ups, so waits for locks, for "
        "I/O and to wake show as sleep, and other programs have no names; record as root to see "
        "them");
  }
  for (const Stage& stage : index.stages) {
    const ThreadId thread = stage.threads.front();
    if (!index.states.all(thread.index()).empty()) continue;
    lines.push_back(fmt::format(
        "thread {} has no scheduler data, so its slices may have computed, slept or been preempted",
        name_of(index.trace, thread)));
    break;
  }
}

void check_losses(const Explanation& explanation, Lines& lines) {
  const Index& index = explanation.index();
  const auto is_unreported = [](const Loss& loss) {
    return loss.reason == LossReason::kNotReported;
  };
  const auto unreported =
      static_cast<size_t>(std::ranges::count_if(index.trace.losses.rows(), is_unreported));
  if (unreported != 0) {
    lines.emplace_back(
        "a library did not report all its events, such as operators, so a cause may name only the "
        "slice around them");
  }
  if (unreported == index.trace.losses.size()) return;
  size_t touched = 0;
  for (const Stream& stream : explanation.streams()) {
    touched += std::ranges::count_if(stream.all_slow, [&](UnitId id) {
      const Unit unit = index.units[id];
      return index.has_lost(unit.ts, unit.end()) ||
             index.kernel_losses.overlaps(0, unit.ts, unit.end());
    });
  }
  lines.push_back(
      fmt::format("events were lost{}, and frames may be missing; weft summary says where, and how "
                  "to keep them",
                  touched == 0 ? ""
                               : fmt::format(" during {}, so some of that time may be unknown",
                                             format_count(touched, "slow frame"))));
}

void check_clocks(const Explanation& explanation, Lines& lines) {
  const Trace& trace = explanation.index().trace;
  Duration shortest = INT64_MAX;
  for (const Stream& stream : explanation.streams())
    shortest = std::min(shortest, stream.typical.value_or(shortest));
  for (const Clock clock : trace.clocks.rows()) {
    if (trace.tasks.empty() || (clock.error_ns && *clock.error_ns <= shortest / 20)) continue;
    lines.push_back(fmt::format(
        "clock {} {}, so dispatch and completion within that are unknown; sync it more often",
        trace.strings[clock.name],
        clock.error_ns ? "may be off by " + format_duration(*clock.error_ns)
                       : "has an unknown error"));
  }
}

/// Without the scheduler's own count, stolen time looks like running.
void check_steal(const Explanation& explanation, Lines& lines) {
  const Trace& trace = explanation.index().trace;
  const auto blames_compute = [](const Stream& stream) {
    return std::ranges::any_of(stream.slow, [](const SlowFrame& frame) {
      return frame.cause.blame.kind == Kind::kCompute;
    });
  };
  if (std::ranges::none_of(explanation.streams(), blames_compute) ||
      std::ranges::any_of(trace.sched.column<&Sched::charged_ns>(),
                          [](MaybeInt ns) { return ns.value_or(0) > 0; })) {
    return;
  }
  const StringId load = trace.strings.find("load");
  for (const Counter sample : trace.counters.rows()) {
    const Track track = trace.tracks[sample.track_id];
    if (track.category != load || !trace.strings[track.name].ends_with(" steal") ||
        !std::visit([](auto percent) { return percent > 0; }, sample.value)) {
      continue;
    }
    lines.emplace_back(
        "the hypervisor took time from this machine, and that shows as compute; to tell them "
        "apart, "
        "record with --sources default,sched/sched_stat_runtime");
    return;
  }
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
          fmt::format("from frame {} on, {} has far fewer slices, so causes there are coarser; "
                      "if weft record traced ONNX Runtime, raise WEFT_ONNX_RUNS",
                      *stream.first_bare_frame, index.trace.strings[stream.name]));
    }
    if (stream.slow.size() < stream.all_slow.size()) {
      lines.push_back(fmt::format(
          "only the slowest {} of {} are grouped by cause; mark frames, or pick a slice with --per",
          format_count(stream.slow.size()), format_count(stream.all_slow.size(), "slow frame")));
    }
    if (lines.size() >= kMostLines) break;
    if (stream.slow.empty() || stream.calm_frames >= 5) continue;
    lines.push_back(fmt::format("what is typical of {} rests on only {}; record for longer",
                                index.trace.strings[stream.name],
                                format_count(stream.calm_frames, "frame")));
  }
}

}  // namespace

std::vector<std::string> list_limits(const Explanation& explanation) {
  Lines lines;
  check_losses(explanation, lines);
  if (explanation.streams().empty()) return lines;
  check_scheduler(explanation.index(), lines);
  check_clocks(explanation, lines);
  check_steal(explanation, lines);
  check_frames(explanation, lines);
  return lines;
}

}  // namespace weft::explain
