// A recorder that only looks at threads now and then misses the stacks of some waits. If a thread
// waits several times in a row, as when it retries, the stack of one tells where the next was.
#pragma once

#include "analysis/explain/index.h"

namespace weft::explain {

/// For a long sleep that has no stack, and that `thread` is in just before `ts`: the stack of a
/// like sleep right before or after it. None if the two sides disagree.
CallsiteId stack_of_twin(const Index& index, ThreadId thread, Timestamp ts);

}  // namespace weft::explain
