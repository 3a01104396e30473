#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "import/tiovx/spans.h"
#include "trace/builder.h"

namespace weft::tiovx {

/// Analyses group by name, so a name that an earlier recording has used gets the number of the
/// present one: "DSP-1 #2".
class Labels {
 public:
  explicit Labels(TraceBuilder& builder) : builder_(builder) {}

  void begin_recording() { ++recording_; }
  StringId of(const std::string& name);

 private:
  TraceBuilder& builder_;
  size_t recording_ = 0;
  std::map<std::string, size_t> first_users_;
};

/// Adds one recording: its frames, tasks and slices, on a device of its own.
void add_rows(const Spans& spans, const Names& names, Labels& labels, TraceBuilder& builder);

}  // namespace weft::tiovx
