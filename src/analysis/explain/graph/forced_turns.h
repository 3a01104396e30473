// Some locks, such as Python's GIL, are asked for by a wait that times out: then the holder has to
// give way. That one spell looks like any sleep, so this learns its length from all of them.
#pragma once

#include <map>

#include "analysis/explain/index.h"

namespace weft::explain {

class ForcedTurns {
 public:
  explicit ForcedTurns(const Index& index);

  /// Of the lock in the thread's process; 0 if that has none.
  Duration time_out_of(ThreadId thread) const;
  /// Who gave way as that sleep ended, so promptly that the sleeper did not have to be woken.
  ThreadId holder_after(Id<ThreadState> sleep) const;

 private:
  const Index& index_;
  std::map<ProcessId, Duration> time_outs_;
  std::map<Id<ThreadState>, ThreadId> holders_;
};

}  // namespace weft::explain
