#include "import/weft/span_joiner.h"

#include <algorithm>
#include <tuple>

namespace weft {

void SpanJoiner::read_begin(Record& record, const EventName& name, ProcessId process,
                            Timestamp ts) {
  const uint64_t span = record.word();
  marks_.push_back({span,
                    false,
                    process,
                    {.ts = ts,
                     .name = name.name,
                     .category = name.category,
                     .arg_set_id = name.read_args(record, builder_)}});
}

void SpanJoiner::read_end(Record& record, const EventName* name, ProcessId process, Timestamp ts) {
  const uint64_t span = record.word();
  const Timestamp begin = std::clamp(record.time(), std::min(Timestamp(), ts), ts);
  marks_.push_back({span,
                    true,
                    process,
                    {.ts = begin,
                     .dur = ts - begin,
                     .name = name != nullptr ? name->name : StringId(),
                     .category = name != nullptr ? name->category : StringId()}});
}

void SpanJoiner::note_running(ProcessId process, Timestamp ts) {
  Timestamp& until = running_until_.try_emplace(process, ts).first->second;
  until = std::max(until, ts);
}

void SpanJoiner::finish(Timestamp from,
                        const std::function<Timestamp(Timestamp)>& first_loss_after) {
  std::ranges::stable_sort(
      marks_, {}, [](const Mark& mark) { return std::tuple(mark.span, mark.is_end, mark.end()); });
  std::vector<Mark> spans;
  for (size_t i = 0; i < marks_.size(); ++i) {
    Mark span = marks_[i];
    Slice& slice = span.slice;
    if (span.is_end) {
      // Of several ends, as when both sides of a fork end a span, the first counts.
      if (i > 0 && marks_[i - 1].span == span.span) {
        builder_.count("end_without_begin");
        continue;
      }
      builder_.count("scope_begin_missing");
      if (!slice.name) {
        builder_.count("name_missing");
        slice.name = builder_.text("span");
        slice.category = builder_.text("");
      }
    } else if (i + 1 < marks_.size() && marks_[i + 1].span == span.span && marks_[i + 1].is_end) {
      const Timestamp end = marks_[++i].end();
      if (end < slice.ts) builder_.count("negative_duration_clamped");
      slice.dur = std::max(end, slice.ts) - slice.ts;
    } else {
      if (slice.ts < from) continue;
      builder_.count("begin_without_end");
      const Timestamp end = std::min(running_until_[span.process], first_loss_after(slice.ts));
      slice.dur = std::max(end, slice.ts) - slice.ts;
      slice.incomplete = 1;
    }
    spans.push_back(span);
  }
  marks_ = {};
  add_to_tracks(spans);
}

/// A category of a process gets as many tracks as it has spans at once, so that none seem to nest.
void SpanJoiner::add_to_tracks(std::vector<Mark>& spans) {
  std::ranges::stable_sort(spans, {}, [](const Mark& span) { return span.slice.ts; });
  // For each process and category, its tracks by the time until which they are taken.
  std::map<std::pair<ProcessId, StringId>, std::multimap<Timestamp, TrackId>> pools;
  for (Mark& span : spans) {
    Slice& slice = span.slice;
    auto& pool = pools[{span.process, slice.category}];
    slice.track_id = !pool.empty() && pool.begin()->first < slice.ts
                         ? pool.extract(pool.begin()).mapped()
                         : builder_.add_async_track(slice.category, span.process);
    pool.emplace(span.end(), slice.track_id);
    builder_.add(slice);
  }
}

}  // namespace weft
