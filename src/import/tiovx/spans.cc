#include "import/tiovx/spans.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace weft::tiovx {
namespace {

constexpr Repair kOpenAtStart{
    "end_without_begin",
    "ignored the end of a span that began before this log; name the earlier exports too"};
constexpr Repair kOpenAtEnd{
    "begin_without_end",
    "a span is open as the log ends, so it was exported then or the queue was full; it is kept, as "
    "incomplete"};

/// The longest that a span may be for its start and end to count as those of one run, when records
/// are missing between them.
Duration longest_credible(std::span<const Span> spans) {
  std::vector<Duration> durations;
  for (const Span& span : spans) {
    if (span.is_whole()) durations.push_back(span.dur());
  }
  if (durations.empty()) return 0;
  std::ranges::sort(durations);
  const Duration p90 = durations[(durations.size() - 1) * 9 / 10];
  return p90 + p90 / 2;
}

class Pairing {
 public:
  Pairing(const EventLog& log, const Coverage& coverage, Faults& faults)
      : log_(log), gaps_(coverage.gaps), end_(coverage.end), faults_(faults) {}

  Spans pair() && {
    for (size_t i = 0; i < log_.records.size(); ++i) add(i);

    Spans spans;
    const std::array by_class = {&spans.nodes, &spans.graphs, &spans.targets, &spans.kernel_events};
    for (auto& [key, series] : series_) {
      abandon_open(series, end_, kOpenAtEnd);
      if (series.spans.empty()) continue;
      if (!gaps_.empty()) undo_false_pairs(series.spans);
      std::ranges::stable_sort(series.spans, {}, &Span::ts);
      by_class[static_cast<size_t>(key.type)]->emplace(key.id, std::move(series.spans));
    }
    return spans;
  }

 private:
  struct Series {
    std::vector<Span> spans;
    std::optional<Span> open;
  };

  void note(const Repair& repair, const Record& record) {
    faults_.note(repair, record.place, name_of(record.key, log_.names));
  }

  void add(size_t position) {
    while (stretch_ < gaps_.size() && gaps_[stretch_].next_record <= position) ++stretch_;
    const Record& record = log_.records[position];
    if (record.has_true_time()) now_ = record.ts;

    Series& series = series_[record.key];
    if (!record.is_end || (series.open && series.open->slot != record.slot)) {
      abandon_open(series, record.ts, "begin_without_end");
    }
    if (!record.is_end) {
      series.open = {.ts = record.ts,
                     .logged_ts = now_,
                     .slot = record.slot,
                     .first_stretch = stretch_,
                     .record = position};
      return;
    }
    if (!series.open) {
      return note(stretch_ == 0 && series.spans.empty() ? kOpenAtStart : "end_without_begin",
                  record);
    }
    Span span = *std::exchange(series.open, std::nullopt);
    if (record.ts < span.ts) return note("negative_duration", record);
    span.end = record.ts;
    span.last_stretch = stretch_;
    series.spans.push_back(span);
  }

  /// The span is known to have lasted until the next gap, and at most until `latest`.
  void mark_incomplete(Span& span, Timestamp latest, const Repair& repair) {
    if (span.first_stretch < gaps_.size()) latest = std::min(latest, gaps_[span.first_stretch].ts);
    span.end = std::max(span.ts, latest);
    span.incomplete = true;
    note(repair, log_.records[span.record]);
  }

  void abandon_open(Series& series, Timestamp latest, const Repair& repair) {
    if (!series.open) return;
    series.spans.push_back(*std::exchange(series.open, std::nullopt));
    mark_incomplete(series.spans.back(), latest, repair);
  }

  void undo_false_pairs(std::vector<Span>& spans) {
    const Duration longest = longest_credible(spans);
    for (Span& span : spans) {
      if (span.incomplete || span.is_whole() || span.dur() <= longest) continue;
      mark_incomplete(span, span.end, "begin_without_end");
      note("end_without_begin", log_.records[span.record]);
    }
  }

  const EventLog& log_;
  std::span<const Gap> gaps_;
  Timestamp end_;
  Faults& faults_;
  std::map<Key, Series> series_;
  size_t stretch_ = 0;
  Timestamp now_;
};

}  // namespace

Spans pair_records(const EventLog& log, const Coverage& coverage, Faults& faults) {
  return Pairing(log, coverage, faults).pair();
}

const Span* last_begun(std::span<const Span> spans, Timestamp ts) {
  const auto later = std::ranges::upper_bound(spans, ts, {}, &Span::ts);
  return later == spans.begin() ? nullptr : &*std::prev(later);
}

}  // namespace weft::tiovx
