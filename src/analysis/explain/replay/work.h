// Fills the time between a script's nodes with pieces of work.
#pragma once

#include "analysis/explain/replay/script.h"
#include "base/hash_map.h"

namespace weft::explain::replay {

/// Each `add_` appends a node to a lane, with the work since `previous`.
class WorkReader {
 public:
  explicit WorkReader(Script& script) : script_(script), index_(script.index) {}

  NodeId add_on_thread(ThreadId thread, NodeId previous, Timestamp ts);
  NodeId add_in_task(TaskId task, NodeId previous, Timestamp ts);
  NodeId add_on_engine(TrackId engine, NodeId previous, Timestamp ts);
  ContextId context_of(ThreadId thread);

 private:
  /// `read(now, piece)` fills in the piece that ends then, and returns its start.
  NodeId add_node(NodeId previous, Timestamp ts, auto read);
  ContextId child_of(ContextId parent, StringId name);
  ContextId context_of(SliceId slice, ContextId root);
  /// Returns the start of the time in which the holder was the same.
  Timestamp read_holder(const ThreadState& row, Timestamp now, Piece& piece);
  /// The same for the stack.
  Timestamp read_stack(ThreadId thread, Timestamp now, Piece& piece) const;

  Script& script_;
  const Index& index_;
  HashMap<uint32_t, ContextId> of_threads_;
  HashMap<uint64_t, ContextId> children_;
  HashMap<uint64_t, ContextId> of_slices_;
  std::vector<SliceId> unknown_;
};

}  // namespace weft::explain::replay
