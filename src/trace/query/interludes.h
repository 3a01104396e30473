// Slices that a language's runtime puts wherever a program happens to be. They say what took some
// time, and nothing about how the program is built: they are no loop, stage or frame.
#pragma once

#include <cstdint>

#include "trace/trace.h"

namespace weft {

enum class Interlude : uint8_t { kNone, kLockWait, kCollection, kImport };

/// What a trace's slices are: `const InterludeReader interlude_of(trace); interlude_of(slice)`.
class InterludeReader {
 public:
  explicit InterludeReader(const Trace& trace);

  /// False if the trace surely has none.
  bool may_have_any() const { return lock_wait_ || python_; }

  Interlude operator()(StringId category, StringId name) const {
    if (!category) return Interlude::kNone;
    if (category == lock_wait_) return Interlude::kLockWait;
    return category == python_ ? read_name(name) : Interlude::kNone;
  }
  Interlude operator()(const Slice& slice) const { return (*this)(slice.category, slice.name); }
  Interlude operator()(SliceId id) const {
    return id ? (*this)(trace_.slices[id]) : Interlude::kNone;
  }

 private:
  Interlude read_name(StringId name) const;

  const Trace& trace_;
  StringId lock_wait_;
  StringId python_;
};

}  // namespace weft
