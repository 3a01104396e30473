#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "analysis/explain/explanation.h"
#include "analysis/explain/replay/what_if.h"
#include "request/frame_choice.h"
#include "request/trace_input.h"

namespace weft {

/// The choice of frames, and `[--what-if NAME=FACTOR]... [--throughput]`.
struct ExplainRequest {
  FrameChoice frames;
  std::vector<explain::replay::Change> changes;
  bool throughput = false;

  void declare(Options& options);
};

/// The trace and the request must outlive it.
class ExplainAnswer {
 public:
  /// Warns of what the trace lacks for a sure answer.
  ExplainAnswer(const Trace& trace, const ExplainRequest& request);

  void write_json(std::ostream& out) const;
  /// The commands that it suggests read `input`.
  std::string as_text(const TraceInput& input) const;

 private:
  const ExplainRequest& request_;
  explain::Explanation explanation_;
  explain::replay::WhatIf what_if_;
  std::vector<std::string> warnings_;
};

}  // namespace weft
