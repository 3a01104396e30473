#pragma once

#include <map>
#include <string>
#include <vector>

#include "export/perfetto/timeline.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Gives the trace's processes, threads, devices and tracks their rows on the timeline.
class Layout {
 public:
  Layout(const Trace& trace, Timeline& timeline);

  /// For none, these give a row that collects such events.
  RowId row_of(TrackId track);
  RowId row_of(ThreadId thread);

  /// A row at the top level, added at its first use.
  RowId top_row(const std::string& name);

 private:
  void add_processes_and_threads(const Trace& trace);
  void add_tracks(const Trace& trace);

  Timeline& timeline_;
  std::vector<RowId> processes_;
  std::vector<RowId> threads_;
  std::vector<RowId> tracks_;
  std::map<std::string, RowId> top_rows_;
};

}  // namespace weft::perfetto
