#pragma once

#include <cstddef>
#include <map>

#include "trace/values.h"

namespace weft {

/// The deadline that stands for a stream. A few frames may have another, as while a pipeline
/// starts.
class UsualDeadline {
 public:
  void add(MaybeInt deadline) {
    ++frames_;
    if (!deadline) return;
    const size_t count = ++counts_[*deadline];
    if (count <= most_) return;
    most_ = count;
    usual_ = deadline;
  }

  /// Unknown unless three quarters of the frames have it.
  MaybeInt get() const { return 4 * most_ >= 3 * frames_ ? usual_ : MaybeInt(); }

 private:
  std::map<int64_t, size_t> counts_;
  size_t frames_ = 0;
  size_t most_ = 0;
  MaybeInt usual_;
};

}  // namespace weft
