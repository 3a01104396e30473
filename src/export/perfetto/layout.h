#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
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

  /// The ids by which Perfetto knows them. None is the idle task.
  int32_t tid_of(ThreadId thread) const { return thread ? tids_[thread.index()] : 0; }
  /// The threads of no process share one that is made up.
  int32_t pid_of(ProcessId process) const {
    return process ? pids_[process.index()] : pids_.back();
  }

  /// Rows that are no track of the trace's are added at their first use.
  RowId top_row(std::string_view name) { return named_row(RowId(), name); }
  RowId row_in_group(std::string_view group, std::string_view name) {
    return named_row(top_row(group), name);
  }
  RowId row_under(ThreadId thread, std::string_view name) {
    return named_row(row_of(thread), name);
  }

 private:
  void add_processes_and_threads(const Trace& trace);
  void add_tracks(const Trace& trace);
  RowId named_row(RowId parent, std::string_view name);

  Timeline& timeline_;
  std::vector<RowId> processes_;
  std::vector<RowId> threads_;
  std::vector<RowId> tracks_;
  std::vector<int32_t> pids_;
  std::vector<int32_t> tids_;
  std::map<std::pair<RowId, std::string>, RowId> named_rows_;
};

}  // namespace weft::perfetto
