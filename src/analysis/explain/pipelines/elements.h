// The slices of a pipeline whose elements hand buffers to each other, as GStreamer's do.
#pragma once

#include <set>

#include "trace/trace.h"

namespace weft::explain {

class Elements {
 public:
  explicit Elements(const Trace& trace);

  bool empty() const { return !category_; }
  /// Whether the slice is an element's work.
  bool has(SliceId slice) const {
    return category_ && slice && trace_.slices[slice].category == category_;
  }
  /// A queue is an element that has a counter of its buffers.
  bool is_queue(StringId name) const { return queues_.contains(name); }
  bool is_queue(SliceId slice) const { return has(slice) && is_queue(trace_.slices[slice].name); }

 private:
  const Trace& trace_;
  StringId category_;
  std::set<StringId> queues_;
};

}  // namespace weft::explain
