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

  void begin_recording(size_t first_on_device) {
    ++recording_;
    device_ = first_on_device + 1;
  }
  StringId of(const std::string& name) { return label(name, recording_); }
  /// The recordings of one device share its name, and those of its targets.
  StringId of_hardware(const std::string& name) { return label(name, device_); }

 private:
  StringId label(const std::string& name, size_t user);

  TraceBuilder& builder_;
  size_t recording_ = 0;
  size_t device_ = 0;
  std::map<std::string, size_t> first_users_;
};

/// Adds one recording: its frames, tasks and slices.
void add_rows(const Spans& spans, const EventLog& log, Labels& labels, TraceBuilder& builder);

}  // namespace weft::tiovx
