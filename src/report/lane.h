#pragma once

#include <vector>

#include "report/model.h"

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
  uint8_t detail = 0;  // a log's level, or a stall's kind
  StringId name;
  StringId category;
  TaskId task;
  int64_t frame = kNone;
  SliceId slice;
  ArgSetId args;
  ThreadId thread;  // that had the CPU, or woke this one
  /// Of a summary: how many it stands for, their time, and the longest of them, whose name it has.
  uint32_t merged = 0;
  Duration busy = 0;
  Duration longest = 0;

  Timestamp end() const { return ts + dur; }
};

/// Spans that do not overlap, in order.
class Lane {
 public:
  bool is_free_at(Timestamp ts) const { return spans_.empty() || spans_.back().end() <= ts; }

  void add(const Span& span);
  /// Joins it to the last, if that is of the same stretch.
  void summarise(const Span& span, size_t stretch);

  const std::vector<Span>& spans() const { return spans_; }

 private:
  static constexpr size_t kNoStretch = SIZE_MAX;

  void merge_into_last(const Span& span);

  std::vector<Span> spans_;
  size_t stretch_ = kNoStretch;
};

}  // namespace weft::report
