#include <fmt/core.h>

#include <functional>

#include "analysis/explain/periods/catching_up.h"
#include "analysis/explain/report/cause_words.h"
#include "analysis/explain/report/drop_words.h"
#include "analysis/explain/report/function_words.h"
#include "analysis/explain/report/gap_words.h"
#include "analysis/explain/report/report.h"
#include "analysis/explain/report/stream_words.h"
#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/report/words.h"
#include "analysis/explain/thresholds.h"
#include "analysis/text_table.h"

namespace weft::explain {
namespace {

using enum TextTable::Align;

constexpr size_t kMostPatterns = 6;
constexpr size_t kMostCauses = 5;
/// A window shows that a frame began late only if it has so many periods around it.
constexpr Duration kPeriodsOfAWindow = 32;

class StreamText {
 public:
  StreamText(const Explanation& explanation, const Invocation& invocation, const Stream& stream)
      : explanation_(explanation),
        invocation_(invocation),
        stream_(stream),
        trace_(explanation.index().trace),
        units_(explanation.index().units),
        words_(explanation, stream) {}

  std::string incidents() const {
    if (explanation_.options().frame) {
      std::string text;
      for (const SlowFrame& frame : stream_.slow | std::views::take(kMostPatterns))
        text += describe_in_full(frame);
      return text + describe_drops();
    }
    std::string text = describe_drops();
    if (stream_.sample && stream_.patterns.empty() && stream_.typical_misses.empty()) {
      const SlowFrame frame = explanation_.explain(stream_.sample);
      text += fmt::format("\n{}, which went to:\n{}", words_.took(frame),
                          list_time(frame, 2 * kMostCauses));
    }
    if (!stream_.typical_misses.empty()) text += describe_typical_misses();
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
    const std::string gaps = describe_gaps(explanation_.index(), stream_);
    return gaps.empty() ? text : fmt::format("{}\n{}\n", text, gaps);
  }

 private:
  /// Other parts of the frame may have been quicker than usual, so the causes can add up to more
  /// than `delay`. The shares are then of their sum, and a last line says so.
  std::string list_causes(std::span<const Cause> causes, Duration delay, Duration Cause::* size,
                          const std::function<std::string(const Cause&)>& describe_cause,
                          const std::string& rest = "everything else") const {
    const auto share = [&](Duration part) {
      return static_cast<double>(part) / static_cast<double>(std::max<Duration>(delay, 1));
    };
    std::vector<const Cause*> shown;
    const Duration net_delay = delay;
    Duration sum = 0;
    if (!causes.empty()) delay = std::max(delay, causes.front().*size);
    for (const Cause& cause : causes | std::views::take(kMostCauses)) {
      const double least = is_unsure(cause) ? kLeastUnsureShare : kLeastShare;
      if (cause.*size <= 0 || (!shown.empty() && share(cause.*size) < least)) continue;
      shown.push_back(&cause);
      sum += cause.*size;
    }
    delay = std::max(delay, sum);
    const auto format = [&](Duration part) {
      return size == &Cause::excess ? format_excess(part) : format_duration(part);
    };
    TextTable table({kRight, kRight, kLeft}, "  ");
    for (const Cause* cause : shown) {
      table.add_row(
          {format(cause->*size), format_share(share(cause->*size)), describe_cause(*cause)});
      // That no function is named is worth a line only for the main cause.
      if (size != &Cause::excess || (!cause->function.call && cause != shown.front())) continue;
      if (const std::string note = function_note(explanation_.index(), *cause); !note.empty())
        table.add_row({"", "", "  " + note});
    }
    if (share(delay - sum) >= kLeastShare)
      table.add_row({format(delay - sum), format_share(share(delay - sum)), rest});
    if (net_delay <= 0 || share(sum - net_delay) < kLeastShare) return table.take_text();
    return fmt::format("{}  The frame made up {} of that elsewhere.\n", table.take_text(),
                       format_duration(sum - net_delay));
  }

  std::string list_causes(const SlowFrame& frame) const {
    const std::vector<Cause> causes = explanation_.causes_of(frame);
    // An overload's standing queue is no part of a typical frame, and no news about this one.
    Duration usual_wait = 0;
    for (const Cause& cause : causes) {
      if (cause.activity.is_behind_own_stream()) usual_wait += cause.dur - cause.excess;
    }
    const bool is_queue_left =
        stream_.is_saturated && stream_.typical_queue == 0 && usual_wait > frame.excess / 10;
    return list_causes(
        causes, frame.excess, &Cause::excess,
        [&](const Cause& cause) {
          return evidence_of(explanation_, cause) + words_.origin_note(frame, cause);
        },
        is_queue_left ? "the usual wait behind earlier frames, and everything else"
        : rounds_in(explanation_.index(), frame.unit) > 1
            ? "the work of the periods that it overran, and everything else"
            : "everything else");
  }

  /// What the time goes to, whether that is usual or not.
  std::string list_time(const SlowFrame& frame, size_t most) const {
    std::vector<Cause> causes = explanation_.causes_of(frame);
    std::ranges::stable_sort(causes, std::greater(), &Cause::dur);
    const Duration whole = units_[frame.unit].dur;
    const bool has_typical = !stream_.sample;
    const auto compare = [&](Duration dur, Duration excess) {
      return has_typical ? format_excess(excess)
                         : format_share(static_cast<double>(dur) / static_cast<double>(whole));
    };
    TextTable table({kRight, kRight, kLeft, kLeft}, "  ");
    table.add_row({"time", has_typical ? "to typical" : "share", "kind", "culprit"});
    Duration rest = whole;
    for (const Cause& cause : causes | std::views::take(most)) {
      const bool is_guess = is_unsure(cause) && cause.blame.kind != Kind::kUnknown;
      table.add_row({format_duration(cause.dur), compare(cause.dur, cause.excess),
                     std::string(name_of(cause.blame.kind)),
                     label(culprit_of(trace_, cause.activity)) + (is_guess ? ", probably" : "") +
                         words_.origin_note(frame, cause)});
      rest -= cause.dur;
    }
    if (rest != 0)
      table.add_row(
          {format_duration(rest), has_typical ? "" : compare(rest, 0), "", "everything else"});
    const std::string spots =
        list_hot_spots(explanation_.index(), explanation_.baseline_of(frame.unit).hot_spots);
    return table.take_text() +
           (spots.empty() ? ""
                          : fmt::format("  By the call stacks, typical frames spend {}.\n", spots));
  }

  std::string describe_drops() const {
    const DropWords words(explanation_);
    const std::vector<DropPattern> patterns = group_drops(units_, stream_);
    std::string text;
    size_t unlisted = 0;
    for (const DropPattern& pattern : patterns | std::views::drop(kMostPatterns))
      unlisted += pattern.frames;
    for (const DropPattern& pattern : patterns | std::views::take(kMostPatterns)) {
      const Drop& drop = *pattern.worst;
      text += fmt::format("\n{}\n", words.finding(drop));
      if (drop.causes.front().blame.kind != Kind::kUnknown) {
        text += list_causes(drop.causes, 0, words.is_delay(drop) ? &Cause::excess : &Cause::dur,
                            [&](const Cause& cause) { return words.detail(drop, cause); });
      }
      if (pattern.drops.size() > 1) text += fmt::format("  {}\n", words.repeats(pattern));
    }
    if (unlisted != 0) {
      text += fmt::format("\nOther causes cost {}; --json lists all.\n",
                          format_count(unlisted, "more frame"));
    }
    return text;
  }

  /// The incident lasts from `since` to `until`.
  std::string show_how_to_see(const SlowFrame& frame, Timestamp since = kMaxTimestamp,
                              Timestamp until = kMinTimestamp) const {
    const Unit unit = units_[frame.unit];
    const std::string query =
        fmt::format("  weft query{}{}{} -e '{}'\n", invocation_.traces, invocation_.window,
                    invocation_.options, path_query(unit));
    // To number the instances of a slice, all of the trace is read anyway.
    std::string part = invocation_.window + invocation_.options;
    if (unit.frame) {
      Duration margin = *stream_.typical;
      Timestamp end = unit.end();
      if (unit.late_start != 0) {
        margin = std::max(margin, kPeriodsOfAWindow * units_.periods.at(unit.stream));
        end = std::max(end, until);
      }
      const auto ms = [&](Timestamp ts) {
        return std::max<Duration>(0, ts - trace_.origin) / kMillisecond;
      };
      part = fmt::format(" --from {}ms --to {}ms",
                         ms(std::min(since, unit.ts - unit.head_start) - margin),
                         ms(end + margin) + 1);
    }
    if (unit.frame || !explanation_.options().frame)
      part += fmt::format(" --frame {}", unit.number);
    return query + fmt::format("  weft convert{}{} -o frame{}.pftrace\n", invocation_.traces, part,
                               unit.number);
  }

  std::string describe(const Pattern& pattern) const {
    const SlowFrame& frame = words_.lead_of(pattern);
    const Cause& cause = frame.cause;
    std::string text = fmt::format("\n{}\n", words_.finding(pattern));
    if (pattern.is_overload) text += words_.took(frame) + ".\n";
    text += list_causes(frame);
    if (!pattern.is_overload && pattern.incidents.size() > 1)
      text += fmt::format("  {}\n", words_.repeats(pattern));
    const UnitId last = stream_.slow[pattern.incidents[pattern.worst].frames.back()].unit;
    return text + show_how_to_see(frame, words_.has_lasted(frame, cause) ? cause.end : cause.ts,
                                  units_[last].end());
  }

  std::string describe_typical_misses() const {
    const SlowFrame& frame = words_.most_typical_miss();
    return fmt::format("\n{} In frame {}, the time went to:\n", words_.typical_misses(),
                       units_[frame.unit].number) +
           list_time(frame, kMostCauses) + show_how_to_see(frame);
  }

  std::string describe_in_full(const SlowFrame& frame) const {
    return fmt::format("\n{}\n{}", words_.finding(frame),
                       words_.stands_out(frame) ? list_causes(frame) + '\n' : "") +
           list_time(frame, 3 * kMostCauses) + show_how_to_see(frame);
  }

  const Explanation& explanation_;
  const Invocation& invocation_;
  const Stream& stream_;
  const Trace& trace_;
  const Units& units_;
  StreamWords words_;
};

}  // namespace

std::string as_text(const Explanation& explanation, const Invocation& invocation,
                    bool wants_throughput) {
  const Index& index = explanation.index();
  const bool is_about_one_frame = explanation.options().frame.has_value();
  const std::vector<Throughput> throughputs =
      (is_about_one_frame || index.units.source == UnitSource::kWakeUps) && !wants_throughput
          ? std::vector<Throughput>()
          : find_throughput(index);

  std::string streams;
  bool any_stands_out = is_about_one_frame;
  std::vector<const Stream*> listed;
  for (const Stream& stream : explanation.streams()) {
    if (!is_about_one_frame || !stream.slow.empty() || !stream.drops.empty())
      listed.push_back(&stream);
  }
  if (listed.size() > kMostStreams) {
    std::ranges::stable_sort(listed, std::greater(),
                             [](const Stream* stream) { return stream->slow.size(); });
  }
  for (const Stream* next : listed | std::views::take(kMostStreams)) {
    const Stream& stream = *next;
    const StreamText text(explanation, invocation, stream);
    streams += (streams.empty() ? "" : "\n") + StreamWords(explanation, stream).heading() + '\n';
    const auto throughput =
        std::ranges::lower_bound(throughputs, stream.name, {}, &Throughput::stream);
    if (throughput != throughputs.end() && throughput->stream == stream.name)
      streams += describe_limit(*throughput) + '\n';
    if (!is_about_one_frame) streams += describe_mishaps(index.trace, stream.name);
    streams += text.incidents();
    any_stands_out |= !stream.patterns.empty() && !stream.is_saturated;
  }
  std::string unit = describe_unit(index);
  if (!unit.empty()) unit += index.units.all.empty() ? "\n" : "\n\n";
  if (const std::string spots =
          index.units.all.empty() ? list_hot_spots(index, find_hot_spots(index)) : "";
      !spots.empty())
    unit += fmt::format("Of its time on a CPU, it spent {}; weft summary lists more.\n", spots);
  return unit + streams + note_the_rest(listed.size(), kMostStreams) +
         (wants_throughput || !any_stands_out ? describe_throughput(index, throughputs) : "");
}

}  // namespace weft::explain
