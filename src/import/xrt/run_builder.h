#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/common/repairs.h"
#include "trace/builder.h"

namespace weft::xrt {

/// What the parts of the reader share while they fill the trace of one run.
class RunBuilder {
 public:
  using NamedValue = std::pair<std::string_view, ArgValue>;

  explicit RunBuilder(TraceBuilder& tables) : builder(tables) {}

  TraceBuilder& builder;
  /// None if there are only AI Engine files.
  ProcessId process;

  StringId text(std::string_view bytes) { return builder.text(bytes); }
  /// A new set, with those of `base` first. Text that is none is left out.
  ArgSetId args(std::initializer_list<NamedValue> values, ArgSetId base = {});
  ArgSetId marked_inferred(ArgSetId base);

  /// A row beside a device's engines, for what is not work and so must not count as busy time.
  /// With no device, it is the process's.
  TrackId side_track(StringId device, StringId name);

  TaskId add_task(StringId name, TaskKind kind, StringId device, ArgSetId arguments = {});
  void add_run(TaskId task, TrackId engine, Timestamp ts, Timestamp end, bool incomplete);
  /// Makes a slice on an engine a run of the task, and its operator.
  void add_run(TaskId task, SliceId slice);

  Timestamp begin_of(SliceId slice) const { return builder[slice].ts; }
  Timestamp end_of(SliceId slice) const { return builder[slice].ts + builder[slice].dur; }

  /// As Repairs does, for faults that are not of the file being read.
  void note(const Repair& repair, std::string_view where, std::string_view detail = {});
  void report();

 private:
  struct Fault {
    std::string_view stat;
    std::string first;
    uint64_t more = 0;
  };

  std::map<std::pair<StringId, StringId>, TrackId> side_tracks_;
  std::vector<Fault> faults_;
};

}  // namespace weft::xrt
