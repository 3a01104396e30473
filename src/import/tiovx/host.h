// A frame ends when the host has handled a message from its last node. That message waits in the
// queue of one of the targets, so a node that runs there holds up the end of every graph's frames.
// The log neither shows the message nor says which target is the host's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "import/tiovx/targets.h"
#include "trace/rows.h"

namespace weft::tiovx {

/// The last part of a frame.
struct Completion {
  /// When its last node finished.
  Timestamp ts;
  Timestamp end;
  FrameId frame;
  TaskId last_task;
};

/// Whether the target was running nodes from the start of the completion until just before its end,
/// and for longer than a message takes.
bool is_held_up(const Completion& completion, const TargetWork& target);

/// The target that held up the most completions, of those in whose runs no frame ever ended. There
/// is none unless it held up at least one.
std::optional<uint64_t> find_host(std::span<const Completion> completions,
                                  const std::map<uint64_t, TargetWork>& targets);

}  // namespace weft::tiovx
