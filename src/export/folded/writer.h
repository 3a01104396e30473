// Folded stacks, from which flame graphs are drawn: "thread;main;plan 42".
#pragma once

#include "base/file.h"
#include "trace/trace.h"

namespace weft::folded {

/// A line ends in its number of samples on a CPU, or in the microseconds for which it was blocked.
void write_stacks(const Trace& trace, SampleKind kind, const File& file);

}  // namespace weft::folded
