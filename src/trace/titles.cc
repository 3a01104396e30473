#include "trace/titles.h"

#include <fmt/core.h>

namespace weft {
namespace {

std::string name_or_number(std::string_view name, std::string_view what, MaybeInt number) {
  if (!name.empty()) return std::string(name);
  return number ? fmt::format("{} {}", what, *number) : fmt::format("unknown {}", what);
}

}  // namespace

std::string title_of(const Trace& trace, ThreadId thread) {
  const Thread row = thread ? trace.threads[thread] : Thread();
  return name_or_number(trace.strings[row.name], "thread", row.tid);
}

std::string title_of(const Trace& trace, ProcessId process) {
  const Process row = process ? trace.processes[process] : Process();
  return name_or_number(trace.strings[row.name], "process", row.pid);
}

std::string title_of(const Trace& trace, TrackId track) {
  const Track row = track ? trace.tracks[track] : Track();
  if (row.kind == TrackKind::kThread) return title_of(trace, row.utid);
  return name_or_number(trace.strings[row.name], "track", track.index());
}

}  // namespace weft
