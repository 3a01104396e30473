#pragma once

#include <vector>

#include "trace/trace.h"

namespace weft {

/// By process: whether the recording was made for it. Those are the command, a process that was
/// attached to, and the descendants of both. A trace of the whole system has none.
std::vector<bool> find_subjects(const Trace& trace);

}  // namespace weft
