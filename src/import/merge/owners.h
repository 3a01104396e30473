#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "import/merge/part.h"
#include "trace/builder.h"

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
  Matches match(const Part& part, const Trace& merged, bool is_sure) const;
  /// `ids` has the merged id of everything, and the part is as it was for `match`.
  void remember(const Part& part, const Matches& ids);

 private:
  struct Life {
    Timestamp from;
    Timestamp to;

    bool overlaps(const Life& other) const { return from <= other.to && other.from <= to; }
  };

  static Life life_of(const Thread& thread, const Part& part);

  template <typename Row>
  struct Known {
    std::multimap<int64_t, Id<Row>> by_number;
    std::map<Id<Row>, Life> lives;

    void add(MaybeInt number, Id<Row> id, Life life);
    /// The first few, so that time stays linear where a file gives all threads one number.
    std::vector<Id<Row>> with_number(MaybeInt number) const;
  };

  Known<Thread> threads_;
  Known<Process> processes_;
};

/// What two traces know of one process or thread, together.
Process unite(Process known, const Process& other);
Thread unite(Thread known, const Thread& other);

}  // namespace weft::merge
