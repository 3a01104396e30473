#include "analysis/explain/stated_locks.h"

#include "trace/lock_facts.h"

namespace weft::explain {

StatedLocks::StatedLocks(const Trace& trace) : trace_(trace) {
  const StringId wait = trace.strings.find(lock_facts::kWaitCategory);
  if (!wait) return;
  waits = Timeline(trace.slices, trace.threads.size(), [&](const Slice& slice) -> size_t {
    return slice.category == wait ? trace.tracks[slice.track_id].utid.index() : SIZE_MAX;
  });
  const StringId release = trace.strings.find(lock_facts::kReleaseCategory);
  for (const Instant instant : trace.instants.rows()) {
    if (!release || instant.category != release || !instant.track_id) continue;
    if (const ThreadId thread = trace.tracks[instant.track_id].utid)
      releases_[{trace.threads[thread].upid, instant.name}].push_back({instant.ts, thread});
  }
}

std::span<const Release> StatedLocks::releases_during(SliceId wait) const {
  const Slice slice = trace_.slices[wait];
  const ThreadId thread = trace_.tracks[slice.track_id].utid;
  const auto lock = releases_.find({trace_.threads[thread].upid, slice.name});
  if (lock == releases_.end()) return {};
  return {std::ranges::upper_bound(lock->second, slice.ts, {}, &Release::ts),
          std::ranges::upper_bound(lock->second, slice.ts + slice.dur, {}, &Release::ts)};
}

}  // namespace weft::explain
