#include <fmt/core.h>

#include <cmath>

#include "analysis/explain/report/report.h"
#include "analysis/explain/report/stream_words.h"
#include "analysis/explain/report/throughput_text.h"
#include "analysis/explain/report/words.h"
#include "analysis/text_table.h"

namespace weft::explain {
namespace {

using enum TextTable::Align;

constexpr size_t kMostPatterns = 6;
constexpr size_t kMostCauses = 5;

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
      return text;
    }
    std::string text = stream_.unended.empty() ? "" : fmt::format("\n{}\n", words_.unended());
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
    return text;
  }

 private:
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
                     evidence_of(explanation_, cause) + words_.origin_note(frame, cause)});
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
                     label(culprit_of(trace_, cause.activity)) + words_.origin_note(frame, cause)});
      rest -= cause.dur;
    }
    if (rest != 0) table.add_row({format_duration(rest), "", "", "everything else"});
    return table.take_text();
  }

  std::string show_how_to_see(const SlowFrame& frame, Timestamp since) const {
    const Unit unit = units_[frame.unit];
    const std::string query =
        fmt::format("  weft query{}{}{} -e '{}'\n", invocation_.traces, invocation_.window,
                    invocation_.options, path_query(unit));
    // To number the instances of a slice, all of the trace is read anyway.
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

  std::string describe(const Pattern& pattern) const {
    const SlowFrame& frame = words_.lead_of(pattern);
    const Cause& cause = frame.cause;
    std::string text = fmt::format("\n{}\n", words_.finding(pattern));
    if (pattern.is_overload) text += words_.took(frame) + ".\n";
    text += list_causes(frame);
    if (!pattern.is_overload && pattern.incidents.size() > 1)
      text += fmt::format("  {}\n", words_.repeats(pattern));
    return text + show_how_to_see(frame, words_.has_lasted(frame, cause) ? cause.end : cause.ts);
  }

  std::string describe_typical_misses() const {
    const SlowFrame& frame = words_.most_typical_miss();
    return fmt::format("\n{} In frame {}, the time went to:\n", words_.typical_misses(),
                       units_[frame.unit].number) +
           list_time(frame, kMostCauses) + show_how_to_see(frame, kMaxTimestamp);
  }

  std::string describe_in_full(const SlowFrame& frame) const {
    return fmt::format("\n{}\n{}", words_.finding(frame),
                       words_.stands_out(frame) ? list_causes(frame) + '\n' : "") +
           list_time(frame, 3 * kMostCauses) + show_how_to_see(frame, kMaxTimestamp);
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
    streams += (streams.empty() ? "" : "\n") + StreamWords(explanation, stream).heading() + '\n';
    const auto throughput =
        std::ranges::lower_bound(throughputs, stream.name, {}, &Throughput::stream);
    if (throughput != throughputs.end() && throughput->stream == stream.name)
      streams += describe_limit(*throughput) + '\n';
    streams += text.incidents();
    any_stands_out |= !stream.patterns.empty() && !stream.is_saturated;
  }
  std::string unit = describe_unit(index);
  if (!unit.empty()) unit += index.units.all.empty() ? "\n" : "\n\n";
  return unit + streams + note_the_rest(listed.size(), kMostStreams) +
         (wants_throughput || !any_stands_out ? describe_throughput(index, throughputs) : "");
}

}  // namespace weft::explain
