#pragma once

#include <optional>

#include "analysis/diff/diff.h"
#include "request/trace_input.h"

namespace weft {

/// The window of both traces, and `[--fail-over PERCENT]`.
struct DiffRequest {
  WindowChoice window;
  std::optional<double> fail_over;

  void declare(Options& options);
  /// Also gives the result's warnings to the user.
  diff::Diff compare(const Trace& old_trace, const Trace& new_trace) const;
};

}  // namespace weft
