#include "export/perfetto/layout.h"

#include <limits>
#include <unordered_set>

#include "export/perfetto/kernel.h"

namespace weft::perfetto {
namespace {

constexpr std::string_view kUnknownThread = "Unknown thread";

/// Perfetto needs a positive 32-bit id for every process and thread; 0 is the idle task there. The
/// kernel's events name a thread by its id alone, so beside them no id may be given twice.
class SystemIds {
 public:
  explicit SystemIds(const Trace& trace) : must_differ_(first_kernel_time(trace)) {
    for (const Process process : trace.processes.rows()) taken_.insert(*process.pid);
    for (const Thread thread : trace.threads.rows()) taken_.insert(*thread.tid);
  }

  /// `id` if it will do, and else one that nothing in the trace has.
  int32_t usable(MaybeInt id) {
    if (id && *id > 0 && *id <= std::numeric_limits<int32_t>::max() &&
        (!must_differ_ || given_.insert(*id).second)) {
      return static_cast<int32_t>(*id);
    }
    while (taken_.contains(next_)) ++next_;
    return next_++;
  }

 private:
  bool must_differ_;
  std::unordered_set<int64_t> taken_;
  std::unordered_set<int64_t> given_;
  int32_t next_ = 1'000'000'000;  // far above any id of Linux, and so plainly made up
};

}  // namespace

Layout::Layout(const Trace& trace, Timeline& timeline) : timeline_(timeline) {
  add_processes_and_threads(trace);
  add_tracks(trace);
}

RowId Layout::row_of(TrackId track) {
  return track ? tracks_[track.index()] : top_row(kUnknownThread);
}

RowId Layout::row_of(ThreadId thread) {
  return thread ? threads_[thread.index()] : top_row(kUnknownThread);
}

RowId Layout::named_row(RowId parent, std::string_view name) {
  RowId& row = named_rows_[{parent, std::string(name)}];
  if (!row) row = timeline_.add_row(parent, name);
  return row;
}

// A thread joins the latest process with its pid. Pids are reused, so each process is followed at
// once by its threads.
void Layout::add_processes_and_threads(const Trace& trace) {
  std::map<ProcessId, std::vector<ThreadId>> threads_of;
  for (const ThreadId id : trace.threads.ids()) threads_of[trace.threads[id].upid].push_back(id);

  SystemIds ids(trace);
  threads_.resize(trace.threads.size());
  tids_.resize(trace.threads.size());
  const auto add = [&](ProcessId id, const Process& process) {
    const int32_t pid = ids.usable(process.pid);
    const RowId row =
        timeline_.add_process(id, pid, trace.strings[process.name], trace.strings[process.cmdline]);
    pids_.push_back(pid);
    bool has_main_thread = false;
    for (const ThreadId utid : threads_of[id]) {
      const Thread thread = trace.threads[utid];
      const bool is_main = thread.tid.value_or(0) > 0 && thread.tid == process.pid &&
                           !std::exchange(has_main_thread, true);
      const int32_t tid = tids_[utid.index()] = is_main ? pid : ids.usable(thread.tid);
      threads_[utid.index()] = timeline_.add_thread(utid, pid, tid, trace.strings[thread.name]);
    }
    return row;
  };
  for (const ProcessId id : trace.processes.ids()) {
    processes_.push_back(add(id, trace.processes[id]));
  }
  if (threads_of.contains(ProcessId())) add(ProcessId(), Process());
}

void Layout::add_tracks(const Trace& trace) {
  std::map<StringId, RowId> devices;
  const auto parent_of = [&](const Track& track) {
    if (track.utid) return row_of(track.utid);
    if (!track.device) return track.upid ? processes_[track.upid.index()] : RowId();
    RowId& device = devices[track.device];
    if (!device) device = timeline_.add_row(RowId(), trace.strings[track.device]);
    return device;
  };
  for (const TrackId id : trace.tracks.ids()) {
    const Track track = trace.tracks[id];
    const std::string_view name = trace.strings[track.name];
    switch (track.kind) {
      case TrackKind::kThread: tracks_.push_back(row_of(track.utid)); break;
      case TrackKind::kAsync:
      case TrackKind::kEngine:
        tracks_.push_back(timeline_.add_row(parent_of(track), name,
                                            {.device = trace.strings[track.device],
                                             .is_engine = track.kind == TrackKind::kEngine}));
        break;
      case TrackKind::kCounter:
        tracks_.push_back(
            is_cpu_state(trace, id)
                ? RowId()
                : timeline_.add_counter(
                      track.upid || track.device ? parent_of(track) : top_row("Machine"), name,
                      trace.strings[track.category], trace.strings[track.unit],
                      trace.strings[track.device]));
        break;
    }
  }
}

}  // namespace weft::perfetto
