#pragma once

#include <vector>

#include "import/weft/chunk_cursor.h"
#include "import/weft/names.h"
#include "import/weft/stack_callsites.h"
#include "import/weft/system_threads.h"

namespace weft {

/// Turns the chunks of call stacks into rows. It comes after the kernel's other events, which tell
/// whose id a tid was at each time, and when each wait began and ended.
class StackDecoder {
 public:
  StackDecoder(TraceBuilder& builder, SystemThreads& threads)
      : builder_(builder), threads_(threads), callsites_(builder) {}

  /// `names` must have `stacks`, and stay in place until `finish`.
  void read_block(ChunkCursor& chunks, const SystemNames& names);
  void finish();

 private:
  void read_stack(Record& record, Timestamp ts, const SystemNames& names);
  ThreadId thread_at(uint32_t tid, Timestamp ts, const SystemNames& names);
  void fit_waits_to_states();

  TraceBuilder& builder_;
  SystemThreads& threads_;
  StackCallsites callsites_;
  /// By tid: the kThreadInfo notes of the block in hand that have not been needed yet.
  HashMap<uint32_t, Record> descriptions_;
  /// Those that only these records tell of.
  HashSet<ThreadId> own_threads_;
  std::vector<StackSample> waits_;
};

}  // namespace weft
