// The waits for locks that a producer has stated, and who held them. See trace/lock_facts.h.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

struct Release {
  Timestamp ts;
  ThreadId thread;
};

class StatedLocks {
 public:
  explicit StatedLocks(const Trace& trace);

  /// In order of time. The time before each, back to the one before, is its thread's.
  std::span<const Release> releases_during(SliceId wait) const;
  /// The wait of which a thread's state is a part, if any.
  SliceId wait_around(const ThreadState& row) const {
    return waits.empty() ? SliceId() : waits.at(row.utid.index(), row.ts + (row.dur + 1) / 2).id;
  }

  /// By thread.
  Timeline<Slice> waits;

 private:
  const Trace& trace_;
  /// By the lock's process and name.
  std::map<std::pair<ProcessId, StringId>, std::vector<Release>> releases_;
};

}  // namespace weft::explain
