#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "import/own_export/restore.h"

namespace weft::pftrace {

class Context;
class Tracks;

/// The fields by which Weft knows its own exports; see trace/perfetto_marks.h.
class ExportMarks {
 public:
  void read_snapshot(std::string_view message);
  bool is_export() const { return has_other_clock_.has_value(); }
  /// What to add to each time in the file.
  Duration zero() const { return zero_; }
  /// Once all events are on their tracks.
  void read_tracks(Tracks& tracks, Context& context);
  /// Once the trace is whole.
  void restore(TraceBuilder& builder, std::string_view file) const;

 private:
  std::optional<bool> has_other_clock_;
  int64_t exports_ = 0;
  Duration zero_ = 0;
  std::vector<own_export::MarkedTrack> tracks_;
};

}  // namespace weft::pftrace
