#pragma once

#include <vector>

#include "import/merge/part.h"
#include "trace/lives.h"

namespace weft::merge {

/// The processes and threads of one machine in the merged trace. A part's thread is one of these if
/// its pid and tid are the same, and both were alive at some time.
class Owners {
 public:
  /// By the part's own ids; none where there is no match.
  struct Matches {
    std::vector<ProcessId> processes;
    std::vector<ThreadId> threads;
  };

  /// Unless `is_sure` that the part is of this machine, an equal tid with an unknown pid is too
  /// little.
  Matches match(const Part& part, const Trace& merged, bool is_sure);
  /// `ids` has the merged id of everything, and the part is as it was for `match`.
  void remember(const Part& part, const Matches& ids);

 private:
  Lives<Thread> threads_;
  Lives<Process> processes_;
};

/// What two traces know of one process or thread, together.
Process unite(Process known, const Process& other);
Thread unite(Thread known, const Thread& other);

}  // namespace weft::merge
