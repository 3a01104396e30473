#pragma once

#include <vector>

#include "report/detail.h"
#include "report/model.h"
#include "report/works.h"

namespace weft::report {

/// One thing on the timeline, or a summary of several.
struct Span {
  enum Flag : uint8_t {
    kIncomplete = 1,
    kOutsideDetail = 2,  // so its plot has it from elsewhere
    kRun = 4
  };

  Timestamp ts;
  Duration dur = 0;
  /// Their text goes into the page only if the span does.
  SpanKind kind{};
  uint8_t flags = 0;
  uint8_t detail = 0;  // a log's level, a stall's kind, or a RunState
  StringId name;
  StringId category;
  TaskId task;
  WorkId work;
  int64_t frame = kNone;  // that of `work` is looked up only if the span goes into the page
  ArgSetId args;
  ThreadId thread;  // that had the CPU, or woke this one
  /// Of a summary: how many it stands for, their time, and the longest of them, whose name it has.
  uint32_t merged = 0;
  Duration busy = 0;
  Duration longest = 0;

  Timestamp end() const { return ts + dur; }
};

inline SpanKind span_kind_of(TrackWork::Kind kind) {
  constexpr std::array kKinds = {SpanKind::kScope, SpanKind::kOperator, SpanKind::kTask,
                                 SpanKind::kTarget};
  return kKinds[static_cast<size_t>(kind)];
}

inline Span span_of(const TrackWork& work, WorkId id) {
  const int flags = (work.incomplete ? Span::kIncomplete : 0) |
                    (work.kind == TrackWork::Kind::kRun ? Span::kRun : 0);
  return {.ts = work.ts,
          .dur = work.dur,
          .kind = span_kind_of(work.kind),
          .flags = static_cast<uint8_t>(flags),
          .name = work.name,
          .category = work.category,
          .task = work.task,
          .work = id,
          .args = work.args};
}

/// Spans that do not overlap, in order.
class Lane {
 public:
  /// Most spans are work that is in full, and are kept as no more than its number.
  void add(WorkId work) {
    stretch_ = nullptr;
    items_.push_back(work);
  }
  /// With a `stretch`, it joins the last if that is of the same one.
  void add(const Span& span, const Stretches::Stretch* stretch = nullptr);
  /// Makes a summary of the last, which must have been given as a Span, and this.
  void merge_into_last(const Span& span);

  size_t size() const { return items_.size(); }
  void for_each_span(const Works& works, auto visit) const {
    auto next = spans_.begin();
    for (const WorkId work : items_) visit(work ? span_of(works[work], work) : *next++);
  }

 private:
  std::vector<WorkId> items_;  // none stands for the next of `spans_`
  std::vector<Span> spans_;
  const Stretches::Stretch* stretch_ = nullptr;
};

}  // namespace weft::report
