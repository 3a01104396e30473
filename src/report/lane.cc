#include "report/lane.h"

#include "trace/query/totals.h"

namespace weft::report {

void Lane::add(const Span& span, const Stretches::Stretch* stretch) {
  if (stretch != nullptr && stretch == stretch_) return merge_into_last(span);
  stretch_ = stretch;
  items_.emplace_back();
  spans_.push_back(span);
}

void Lane::merge_into_last(const Span& span) {
  Span& last = spans_.back();
  if (last.merged == 0) {
    last = {.ts = last.ts,
            .dur = last.dur,
            .kind = last.kind,
            .flags = Span::kOutsideDetail,
            .detail = last.detail,
            .name = last.name,
            .category = last.category,
            .thread = last.thread,
            .merged = 1,
            .busy = last.dur,
            .longest = last.dur};
  }
  ++last.merged;
  last.busy = saturating_add(last.busy, span.dur);
  last.dur = std::max(last.end(), span.end()) - last.ts;
  if (span.dur <= last.longest) return;
  last.longest = span.dur;
  last.kind = span.kind;
  last.detail = span.detail;
  last.name = span.name;
  last.category = span.category;
  last.thread = span.thread;
}

}  // namespace weft::report
