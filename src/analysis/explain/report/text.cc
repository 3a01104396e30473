#include <fmt/core.h>

#include <cmath>

#include "analysis/explain/report/report.h"
#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/report/words.h"
#include "analysis/text_table.h"

namespace weft::explain {
namespace {

using enum TextTable::Align;

constexpr size_t kMostPatterns = 6;
constexpr size_t kMostCauses = 5;
constexpr size_t kMostRanges = 6;

std::string format_excess(Duration excess) {
  return (excess < 0 ? "" : "+") + format_duration(excess);
}

/// "3, 7-9 and 12 more"
std::string list_numbers(std::span<const int64_t> numbers) {
  std::string text;
  size_t next = 0;
  for (size_t ranges = 0; next < numbers.size() && ranges < kMostRanges; ++ranges) {
    const size_t first = next++;
    while (next < numbers.size() && numbers[next] > numbers[next - 1] &&
           numbers[next] - 1 == numbers[next - 1])
      ++next;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers[first]);
    if (next - first > 1) text += fmt::format("-{}", numbers[next - 1]);
  }
  if (next < numbers.size())
    text += fmt::format(" and {} more", format_count(numbers.size() - next));
  return text;
}

class StreamText {
 public:
  StreamText(const Explanation& explanation, const Invocation& invocation, const Stream& stream)
      : explanation_(explanation),
        invocation_(invocation),
        stream_(stream),
        trace_(explanation.index().trace),
        units_(explanation.index().units) {}

  std::string heading() const {
    std::string text = fmt::format("{}: {}", label(trace_.strings[stream_.name]),
                                   format_count(stream_.frames, "frame"));
    if (stream_.typical) text += ", typical " + format_duration(*stream_.typical);
    if (stream_.deadline) {
      text += fmt::format(", {} missed the {} deadline", count_or_none(stream_.missed),
                          format_duration(*stream_.deadline));
    } else if (stream_.missed != 0) {
      text += fmt::format(", {} missed a deadline", format_count(stream_.missed));
    } else if (stream_.typical && !explanation_.options().frame) {
      text += fmt::format(", {} over 1.5 times that", count_or_none(stream_.slow.size()));
    }
    if (stream_.dropped != 0) text += fmt::format(", {} dropped", format_count(stream_.dropped));
    if (stream_.incomplete != 0)
      text += fmt::format(", {} incomplete", format_count(stream_.incomplete));
    return text + '\n';
  }

  std::string incidents() const {
    if (explanation_.options().frame) {
      std::string text;
      for (const SlowFrame& frame : stream_.slow | std::views::take(kMostPatterns))
        text += describe_in_full(frame);
      return text;
    }
    std::string text = stream_.typical_misses.empty() ? "" : describe_typical_misses();
    size_t unlisted = 0;
    for (size_t i = 0; i < stream_.patterns.size(); ++i) {
      if (i < kMostPatterns) {
        text += describe(stream_.patterns[i]);
      } else {
        unlisted += stream_.patterns[i].frames;
      }
    }
    if (unlisted != 0) {
      text += fmt::format("\nOther causes made {} late; --json lists all.\n",
                          format_count(unlisted, "more frame"));
    }
    return text;
  }

 private:
  static std::string count_or_none(size_t count) {
    return count == 0 ? "none" : format_count(count);
  }

  int64_t number_of(size_t position) const { return units_[stream_.slow[position].unit].number; }

  std::string took(const SlowFrame& frame) const {
    const Unit& unit = units_[frame.unit];
    return fmt::format("Frame {} took {} ({})", unit.number, format_duration(unit.dur),
                       format_excess(frame.excess));
  }

  /// A delay in many small parts may still be of one kind.
  std::string describe_spread(const SlowFrame& frame) const {
    Duration alike = 0;
    size_t count = 0;
    for (const Cause& cause : explanation_.causes_of(frame)) {
      if (cause.blame.kind != frame.cause.blame.kind || cause.excess <= 0) continue;
      alike += cause.excess;
      ++count;
    }
    if (alike < frame.excess / 3 * 2) return "no single cause stands out";
    return fmt::format("no single culprit stands out, but {} of it is {}, spread over {}",
                       format_duration(alike), name_of(frame.cause.blame.kind),
                       format_count(count));
  }

  /// It claims no cause that accounts for less than a third.
  std::string verdict(const SlowFrame& frame) const {
    const Cause& cause = frame.cause;
    if (cause.excess < frame.excess / 3) return describe_spread(frame);
    const std::string headline = headline_of(explanation_, cause);
    return cause.blame.kind == Kind::kUnknown ? "the cause is " + headline : headline;
  }

  /// Whether the cause was still at work in this frame, long after its origin.
  bool has_lasted(const SlowFrame& frame, const Cause& cause) const {
    const Unit& unit = units_[frame.unit];
    return cause.activity.is_behind_own_stream() ||
           (units_[cause.origin].end() < unit.ts && cause.end > unit.ts);
  }

  std::string origin_note(const SlowFrame& frame, const Cause& cause) const {
    if (cause.origin == frame.unit) return "";
    return fmt::format(" ({} frame {})", has_lasted(frame, cause) ? "since" : "in",
                       units_[cause.origin].number);
  }

  std::string list_causes(const SlowFrame& frame) const {
    const Duration whole = std::max<Duration>({frame.excess, frame.cause.excess, 1});
    const auto share = [&](Duration part) {
      return static_cast<double>(part) / static_cast<double>(whole);
    };
    TextTable table({kRight, kRight, kLeft}, "  ");
    Duration rest = frame.excess;
    const std::vector<Cause> causes = explanation_.causes_of(frame);
    for (const Cause& cause : causes | std::views::take(kMostCauses)) {
      if (table.pending_rows() != 0 && share(cause.excess) < 0.03) break;
      table.add_row({format_excess(cause.excess), format_share(share(cause.excess)),
                     evidence_of(explanation_, cause) + origin_note(frame, cause)});
      rest -= cause.excess;
    }
    if (std::abs(share(rest)) >= 0.03)
      table.add_row({format_excess(rest), format_share(share(rest)), "everything else"});
    return table.take_text();
  }

  /// What the time goes to, whether that is usual or not.
  std::string list_time(const SlowFrame& frame, size_t most) const {
    std::vector<Cause> causes = explanation_.causes_of(frame);
    std::ranges::stable_sort(causes, std::greater(), &Cause::dur);
    TextTable table({kRight, kRight, kLeft, kLeft}, "  ");
    table.add_row({"time", "to typical", "kind", "culprit"});
    Duration rest = units_[frame.unit].dur;
    for (const Cause& cause : causes | std::views::take(most)) {
      table.add_row({format_duration(cause.dur), format_excess(cause.excess),
                     std::string(name_of(cause.blame.kind)),
                     label(culprit_of(trace_, cause.activity)) + origin_note(frame, cause)});
      rest -= cause.dur;
    }
    if (rest != 0) table.add_row({format_duration(rest), "", "", "everything else"});
    return table.take_text();
  }

  std::string show_how_to_see(const SlowFrame& frame, Timestamp since) const {
    const Unit& unit = units_[frame.unit];
    const std::string query =
        fmt::format("  weft query{}{}{} -e '{}'\n", invocation_.traces, invocation_.window,
                    invocation_.options, path_query(unit));
    // A window would number the instances of a slice anew.
    std::string part = invocation_.window + invocation_.options;
    if (unit.frame) {
      const Duration margin = *stream_.typical;
      const auto ms = [&](Timestamp ts) {
        return std::max<Duration>(0, ts - trace_.origin) / kMillisecond;
      };
      part = fmt::format(" --from {}ms --to {}ms", ms(std::min(since, unit.ts) - margin),
                         ms(unit.end() + margin) + 1);
    }
    if (unit.frame || !explanation_.options().frame)
      part += fmt::format(" --frame {}", unit.number);
    return query + fmt::format("  weft convert{}{} -o frame{}.pftrace\n", invocation_.traces, part,
                               unit.number);
  }

  std::string describe_others(const Incident& incident) const {
    std::vector<int64_t> others;
    for (const size_t position : incident.frames) {
      if (position != incident.lead) others.push_back(number_of(position));
    }
    if (others.empty()) return "";
    const std::string frames =
        fmt::format("frame{} {}", others.size() == 1 ? "" : "s", list_numbers(others));
    const UnitId lead = stream_.slow[incident.lead].unit;
    const bool is_origin = std::ranges::all_of(incident.frames, [&](size_t position) {
      return stream_.slow[position].cause.origin == lead;
    });
    return is_origin ? fmt::format(", and made {} late", frames)
                     : fmt::format(", and {} {} late with it", frames,
                                   others.size() == 1 ? "was" : "were");
  }

  std::string describe_repeats(const Pattern& pattern, const Cause& cause) const {
    if (pattern.incidents.size() == 1) return "";
    std::vector<int64_t> leads;
    leads.reserve(pattern.incidents.size());
    for (const Incident& incident : pattern.incidents) leads.push_back(number_of(incident.lead));
    const std::string rhythm =
        pattern.period ? fmt::format("Periodic, every {}, {}", format_duration(*pattern.period),
                                     label(culprit_of(trace_, cause.activity)))
                       : "It repeats";
    return fmt::format("  {}: {} times, at frames {}; {} late in all\n", rhythm,
                       format_count(leads.size()), list_numbers(leads),
                       format_count(pattern.frames, "frame"));
  }

  std::string describe(const Pattern& pattern) const {
    const Incident& incident = pattern.incidents[pattern.worst];
    const SlowFrame& frame = stream_.slow[incident.lead];
    const Cause& cause = frame.cause;
    const Timestamp since = has_lasted(frame, cause) ? cause.end : cause.ts;
    if (pattern.is_overload) {
      return fmt::format(
                 "\nThe pipeline is overloaded: {} late from waiting for each other.\n{}.\n",
                 format_count(pattern.frames, "frame") + (pattern.frames == 1 ? " was" : " were"),
                 took(frame)) +
             list_causes(frame) + show_how_to_see(frame, since);
    }
    return fmt::format("\n{}{}: {}.\n", took(frame), describe_others(incident), verdict(frame)) +
           list_causes(frame) + describe_repeats(pattern, cause) + show_how_to_see(frame, since);
  }

  std::string describe_typical_misses() const {
    const SlowFrame& frame =
        stream_.slow[*std::ranges::min_element(stream_.typical_misses, {}, [&](size_t position) {
          return std::abs(stream_.slow[position].excess);
        })];
    return fmt::format(
               "\nThe deadline is too short for a typical frame: {} missed it that way. In frame "
               "{}, the time went to:\n",
               format_count(stream_.typical_misses.size(), "frame"), units_[frame.unit].number) +
           list_time(frame, kMostCauses) + show_how_to_see(frame, INT64_MAX);
  }

  std::string describe_in_full(const SlowFrame& frame) const {
    const bool stands_out = frame.excess > units_[frame.unit].dur / 10;
    const std::string lead =
        stands_out ? fmt::format("\n{}: {}.\n{}\n", took(frame), verdict(frame), list_causes(frame))
                   : fmt::format("\n{}, which is about typical.\n", took(frame));
    return lead + list_time(frame, 3 * kMostCauses) + show_how_to_see(frame, INT64_MAX);
  }

  const Explanation& explanation_;
  const Invocation& invocation_;
  const Stream& stream_;
  const Trace& trace_;
  const Units& units_;
};

std::string describe_unit(const Index& index) {
  if (index.units.all.empty()) {
    return "The trace has no frames, and no slice that repeats. Mark frames with weft_frame_begin, "
           "or use --per SLICE.\n";
  }
  const std::string name = label(index.trace.strings[index.units.all.front().stream]);
  switch (index.units.source) {
    case UnitSource::kChosenSlice:
      return fmt::format(
          "The trace has no frames, so each slice \"{}\" counts as one; --per SLICE picks "
          "another.\n\n",
          name);
    case UnitSource::kChosenRound:
      return fmt::format(
          "The trace has no frames, so each round of the loop that begins with \"{}\" counts as "
          "one; "
          "--per SLICE picks a slice.\n\n",
          name);
    default: return "";
  }
}

}  // namespace

std::string as_text(const Explanation& explanation, const Invocation& invocation,
                    bool wants_throughput) {
  const Index& index = explanation.index();
  const bool is_about_one_frame = explanation.options().frame.has_value();
  const std::vector<Throughput> throughputs =
      is_about_one_frame && !wants_throughput ? std::vector<Throughput>() : find_throughput(index);

  std::string streams;
  bool any_stands_out = is_about_one_frame;
  std::vector<const Stream*> listed;
  for (const Stream& stream : explanation.streams()) {
    if (!is_about_one_frame || !stream.slow.empty()) listed.push_back(&stream);
  }
  if (listed.size() > kMostStreams) {
    std::ranges::stable_sort(listed, std::greater(),
                             [](const Stream* stream) { return stream->slow.size(); });
  }
  for (const Stream* next : listed | std::views::take(kMostStreams)) {
    const Stream& stream = *next;
    const StreamText text(explanation, invocation, stream);
    streams += (streams.empty() ? "" : "\n") + text.heading();
    const auto throughput =
        std::ranges::lower_bound(throughputs, stream.name, {}, &Throughput::stream);
    if (throughput != throughputs.end() && throughput->stream == stream.name)
      streams += describe_limit(*throughput) + '\n';
    streams += text.incidents();
    any_stands_out |= !stream.patterns.empty() && !stream.is_saturated;
  }
  return describe_unit(index) + streams + note_the_rest(listed.size(), kMostStreams) +
         (wants_throughput || !any_stands_out ? describe_throughput(index, throughputs) : "");
}

}  // namespace weft::explain
