// The figures of `weft summary`. docs/summary.md defines each. Text is borrowed from the trace.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "analysis/spread.h"
#include "trace/repairs.h"
#include "trace/trace.h"

namespace weft {

struct StreamSummary {
  std::string_view name;
  uint64_t frames = 0;
  uint64_t missed = 0;
  uint64_t dropped = 0;
  uint64_t incomplete = 0;
  MaybeInt deadline;  // that of three quarters of the frames that ended
  std::optional<double> rate_hz;
  Spread duration;  // of the frames that ended
  MaybeInt jitter;
  MaybeInt period_jitter;
  MaybeInt worst_frame;
  MaybeTime worst_ts;
};

/// The slices of one category and name.
struct SliceSummary {
  std::string_view category;
  std::string_view name;
  Spread duration;
  Duration total = 0;  // unlike `duration.total`, counts recursion once
  Duration self = 0;
  uint64_t incomplete = 0;
  Timestamp worst_ts;
};

/// The tasks of one name. Each stage covers those tasks for which both its ends are known.
struct TaskSummary {
  std::string_view name;
  uint64_t count = 0;
  uint64_t out_of_order = 0;  // with a stage that ends before it begins, and so counts as 0
  Spread queue;
  Spread execution;
  Spread completion;
};

struct Usage {
  std::string_view name;
  uint64_t runs = 0;
  Duration busy = 0;
  std::optional<double> utilisation;  // 0 to 1; unknown in a trace of no length
};

struct DeviceSummary {
  Usage usage;  // busy while any engine is
  std::vector<Usage> engines;
};

struct ThreadSummary {
  std::string_view name;
  std::string_view process;
  MaybeInt tid;
  Duration running = 0;
  Duration runnable = 0;
  bool is_subject = false;
};

/// The samples on a CPU in one function.
struct FunctionSummary {
  std::string_view name;  // empty for all the code of the binary that has no name
  std::string_view binary;
  uint64_t samples = 0;  // in its own code
  Duration self = 0;
  Duration total = 0;  // with what it called
};

/// The losses of one source and reason.
struct LossSummary {
  std::string_view source;
  LossReason reason{};
  uint64_t gaps = 0;
  uint64_t uncounted_gaps = 0;
  int64_t events = 0;  // in the other gaps
  Timestamp start;
  Timestamp end;
};

struct RepairSummary : RepairKind {
  int64_t count = 0;
};

/// In order of first frame.
std::vector<StreamSummary> summarise_streams(const Trace& trace);
/// Most self time first.
std::vector<SliceSummary> summarise_slices(const Trace& trace);
/// Most execution time first.
std::vector<TaskSummary> summarise_tasks(const Trace& trace);
/// In order of track.
std::vector<DeviceSummary> summarise_devices(const Trace& trace);
/// Those that ran or waited for a CPU. The subjects' come first, and then most running time.
std::vector<ThreadSummary> summarise_threads(const Trace& trace);
/// Most self time first.
std::vector<FunctionSummary> summarise_functions(const Trace& trace);
/// Earliest first.
std::vector<LossSummary> summarise_losses(const Trace& trace);
/// The most severe first, and then the most frequent.
std::vector<RepairSummary> summarise_repairs(const Trace& trace);
/// "left out", "repaired", "guessed" or "noted".
std::string_view verb_for(Severity severity);
/// "earlier" and "later", if a rotated recording has such parts that are not among the files.
std::set<std::string_view> parts_not_read(const Trace& trace);

/// Why events were lost, and how to keep them next time.
std::string_view remedy_for(LossReason reason, std::string_view source);

}  // namespace weft
