#include "analysis/explain/report/stream_words.h"

#include <fmt/core.h>

#include "analysis/explain/periods/wake_up_units.h"
#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/function_words.h"
#include "analysis/explain/report/words.h"
#include "trace/query/python.h"

namespace weft::explain {
namespace {

std::string count_or_none(size_t count) { return count == 0 ? "none" : format_count(count); }

std::string_view noun_for_culprit(Kind kind) {
  switch (kind) {
    case Kind::kPreempted: return "thread";
    case Kind::kInterrupt: return "interrupt";
    // A slice, or outside any, a thread.
    case Kind::kCompute:
    case Kind::kSlice:
    case Kind::kSleep:
    case Kind::kIo: return "place";
    default: return "culprit";
  }
}

std::string describe_wake_ups(const Index& index) {
  const Units& units = index.units;
  const std::string whose =
      units.streams.size() == 1
          ? "thread " + label(name_of(index.trace, units.all.front().begin_thread))
          : fmt::format("each of {} threads", units.streams.size());
  return fmt::format(
      "Each period of {} counts as a frame, from when it was due until the thread slept again.",
      whose);
}

std::string describe_source(const Index& index) {
  const std::string_view for_python =
      index.units.all.empty() ? advise_on_python_frames(index.trace) : "";
  if (index.units.all.empty() && index.slices.empty() && !index.trace.thread_states.empty()) {
    return fmt::format(
        "The trace has no frames{}; {}.",
        index.units.other_regular_threads.empty() ? ", and no thread that wakes regularly" : "",
        for_python.empty() ? "weft record --per FUNCTION makes a frame of each call" : for_python);
  }
  if (!for_python.empty()) return fmt::format("The trace has no frames; {}.", for_python);
  if (index.units.all.empty()) {
    return "The trace has no frames, and no slice that repeats. Mark frames with weft_frame_begin, "
           "or use --per SLICE.";
  }
  const std::string name = label(index.units.name_of(index.units.all.front().stream));
  switch (index.units.source) {
    case UnitSource::kNone:
      // A run that is named after no slice has a title.
      if (!index.units.titles.contains(index.units.all.slice_name)) {
        return fmt::format(
            "The trace has no frames, and no loop that repeats the same work, so the slice \"{}\", "
            "which spans the run, counts as one; --per SLICE picks another.",
            name);
      }
      return "The trace has no frames, and no loop that repeats the same work, so it counts as one "
             "frame; --per SLICE picks a slice.";
    case UnitSource::kChosenSlice:
      return fmt::format(
          "The trace has no frames, so each slice \"{}\" counts as one; --per SLICE picks "
          "another.",
          name);
    case UnitSource::kChosenRound:
      return fmt::format(
          "The trace has no frames, so each round of the loop that begins with \"{}\" counts as "
          "one; "
          "--per SLICE picks a slice.",
          name);
    case UnitSource::kWakeUps: return describe_wake_ups(index);
    default: return "";
  }
}

}  // namespace

std::string format_excess(Duration excess) {
  return (excess < 0 ? "" : "+") + format_duration(excess);
}

std::string describe_unit(const Index& index) {
  const std::vector<ThreadId>& others = index.units.other_regular_threads;
  if (others.empty()) return describe_source(index);
  return fmt::format("{} --thread picks {} thread that wakes regularly: {}.",
                     describe_source(index),
                     index.units.source == UnitSource::kWakeUps ? "another" : "a",
                     list_threads(index.trace, others));
}

std::string StreamWords::heading() const {
  std::string text = fmt::format("{}: {}", label(units_.name_of(stream_.name)),
                                 format_count(stream_.frames, "frame"));
  if (units_.source == UnitSource::kWakeUps)
    text += ", one every " + format_duration(units_.periods.at(stream_.name));
  if (stream_.typical && !stream_.has_one_frame()) {
    text += ", typical " + format_duration(*stream_.typical);
    if (stream_.typical_queue != 0) {
      text += fmt::format(" (of which {} behind earlier frames)",
                          format_duration(stream_.typical_queue));
    } else if (stream_.is_saturated) {
      text += " before queueing";
    }
  }
  if (stream_.deadline) {
    text += fmt::format(", {} missed the {} deadline", count_or_none(stream_.missed),
                        format_duration(*stream_.deadline));
  } else if (stream_.missed != 0 || (stream_.has_deadlines && stream_.all_slow.empty())) {
    text += fmt::format(", {} missed a deadline", count_or_none(stream_.missed));
  } else if (stream_.typical && !stream_.has_one_frame() && !explanation_.options().frame) {
    const Duration margin = units_.margin_of(stream_.name);
    text += fmt::format(", {} {}", count_or_none(stream_.all_slow.size()),
                        margin > *stream_.typical / 2 ? "late by over " + format_duration(margin)
                                                      : "over 1.5 times that");
  }
  if (stream_.missed_by_late_start != 0)
    text += fmt::format(" ({} only by starting late)", format_count(stream_.missed_by_late_start));
  if (stream_.dropped != 0) text += fmt::format(", {} dropped", format_count(stream_.dropped));
  if (stream_.incomplete != 0)
    text += fmt::format(", {} incomplete", format_count(stream_.incomplete));
  if (const size_t unended = stream_.unended.size(); unended != 0 && unended < stream_.incomplete) {
    text += fmt::format(" ({} never ended, and {} {})", format_count(unended),
                        format_count(stream_.incomplete - unended),
                        trace_.losses.empty() ? "began too near the end of the trace to tell"
                                              : "may have ended unrecorded");
  }
  return text;
}

int64_t StreamWords::number_of(size_t position) const {
  return units_[stream_.slow[position].unit].number;
}

std::string StreamWords::took(const SlowFrame& frame) const {
  const Unit unit = units_[frame.unit];
  std::string text = fmt::format("Frame {} took {}", unit.number, format_duration(unit.dur));
  const bool is_the_norm = stream_.has_one_frame() || (stream_.sample && frame.excess == 0);
  if (!is_the_norm) text += fmt::format(" ({})", format_excess(frame.excess));
  // Every wake-up takes a moment.
  const bool is_usual = units_.source == UnitSource::kWakeUps && unit.late_start < unit.dur / 10;
  if (unit.late_start != 0 && !is_usual)
    text += ", counting a late start of " + format_duration(unit.late_start);
  return text;
}

std::string StreamWords::describe_spread(const SlowFrame& frame) const {
  Duration alike = 0;
  size_t count = 0;
  for (const Cause& cause : explanation_.causes_of(frame)) {
    if (cause.blame.kind != frame.cause.blame.kind || cause.excess <= 0) continue;
    alike += cause.excess;
    ++count;
  }
  if (alike < frame.excess / 3 * 2) return "no single cause stands out";
  const Kind kind = frame.cause.blame.kind;
  return fmt::format("no single culprit stands out, but {} of it is {}, spread over {}",
                     format_duration(std::min(alike, frame.excess)), name_of(kind),
                     format_count(count, noun_for_culprit(kind)));
}

std::string StreamWords::verdict(const SlowFrame& frame) const {
  const Cause& cause = frame.cause;
  if (cause.excess < frame.excess / 3) return describe_spread(frame);
  const std::string headline = headline_of(explanation_, cause, bool{stream_.sample});
  return headline.starts_with(name_of(Kind::kUnknown)) && cause.blame.kind == Kind::kUnknown
             ? "the cause is " + headline
             : headline;
}

bool StreamWords::has_lasted(const SlowFrame& frame, const Cause& cause) const {
  const Unit unit = units_[frame.unit];
  return cause.activity.is_behind_own_stream() ||
         (units_[cause.origin].end() < unit.ts && cause.end > unit.ts);
}

std::string StreamWords::origin_note(const SlowFrame& frame, const Cause& cause) const {
  if (cause.origin == frame.unit) return "";
  const Unit unit = units_[frame.unit];
  const Unit origin = units_[cause.origin];
  const std::string name = frame_label(units_, cause.origin, frame.unit);
  if (origin.stream == unit.stream && origin.begin() > unit.begin()) {
    return fmt::format(" (in {}, which began later{})", name,
                       cause.excess > origin.dur ? ", and in others" : "");
  }
  return fmt::format(" ({} {})", has_lasted(frame, cause) ? "since" : "in", name);
}

std::string StreamWords::describe_others(const Incident& incident) const {
  std::vector<int64_t> others;
  for (const size_t position : incident.frames) {
    if (position != incident.lead) others.push_back(number_of(position));
  }
  if (others.empty()) return "";
  const std::string frames =
      fmt::format("frame{} {}", others.size() == 1 ? "" : "s", list_numbers(others));
  const SlowFrame& lead = stream_.slow[incident.lead];
  const bool has_one_origin = std::ranges::all_of(incident.frames, [&](size_t position) {
    return stream_.slow[position].cause.origin == lead.cause.origin;
  });
  if (has_one_origin && lead.cause.origin == lead.unit)
    return fmt::format(", and made {} late", frames);
  return fmt::format(", and {} {} late {}", frames, others.size() == 1 ? "was" : "were",
                     has_one_origin ? "with it" : "in the same way");
}

std::string StreamWords::repeats(const Pattern& pattern) const {
  if (pattern.incidents.size() == 1) return "";
  const Cause& cause = lead_of(pattern).cause;
  std::vector<int64_t> leads;
  leads.reserve(pattern.incidents.size());
  for (const Incident& incident : pattern.incidents) leads.push_back(number_of(incident.lead));
  const Index& index = explanation_.index();
  const bool is_told_by_function = cause.function.call && cause.blame.kind != Kind::kPreempted &&
                                   !index.stacks.name_of(cause.function.call).empty();
  const std::string rhythm =
      pattern.period ? fmt::format("Periodic, every {}, {}", format_duration(*pattern.period),
                                   is_told_by_function ? function_label(index, cause.function.call)
                                                       : label(culprit_of(trace_, cause.activity)))
                     : "It repeats";
  return fmt::format("{}: {} times, at frames {}; {} late in all", rhythm,
                     format_count(leads.size()), list_numbers(leads),
                     format_count(pattern.frames, "frame"));
}

const SlowFrame& StreamWords::lead_of(const Pattern& pattern) const {
  return stream_.slow[pattern.incidents[pattern.worst].lead];
}

std::string StreamWords::finding(const Pattern& pattern) const {
  const SlowFrame& frame = lead_of(pattern);
  if (pattern.is_overload) {
    const bool is_too_slow_anyway =
        stream_.deadline && *stream_.typical - stream_.typical_queue > *stream_.deadline;
    return fmt::format(
        "The pipeline is overloaded: {} {} late from waiting for each other.{}",
        format_count(pattern.frames, "frame"), pattern.frames == 1 ? "was" : "were",
        is_too_slow_anyway ? " A typical frame would miss the deadline even without that." : "");
  }
  return fmt::format("{}{}: {}.", took(frame), describe_others(pattern.incidents[pattern.worst]),
                     verdict(frame));
}

std::string StreamWords::finding(const SlowFrame& frame) const {
  if (stands_out(frame)) return fmt::format("{}: {}.", took(frame), verdict(frame));
  if (stream_.sample) return took(frame) + '.';
  const bool is_short = -frame.excess > units_[frame.unit].dur / 10;
  return took(frame) + (is_short ? ", which is less than typical." : ", which is about typical.");
}

bool StreamWords::stands_out(const SlowFrame& frame) const {
  return frame.excess > units_[frame.unit].dur / 10;
}

const SlowFrame& StreamWords::most_typical_miss() const {
  return stream_.slow[*std::ranges::min_element(stream_.typical_misses, {}, [&](size_t position) {
    return std::abs(stream_.slow[position].excess);
  })];
}

std::string StreamWords::typical_misses() const {
  const SlowFrame& frame = most_typical_miss();
  for (const Cause& cause : explanation_.causes_of(frame)) {
    const bool is_hog = cause.blame.kind == Kind::kPreempted &&
                        !explanation_.index().is_in_pipeline(cause.activity.culprit_thread);
    if ((!is_hog && !cause.activity.is_kept()) || cause.dur <= units_[frame.unit].dur / 2) continue;
    return fmt::format("A typical frame misses the deadline, and {} did so: {}.",
                       format_count(stream_.typical_misses.size()),
                       headline_of(explanation_, cause));
  }
  return fmt::format("The deadline is too short for a typical frame: {} missed it that way.",
                     format_count(stream_.typical_misses.size(), "frame"));
}

}  // namespace weft::explain
