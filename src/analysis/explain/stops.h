#pragma once

#include "trace/trace.h"

namespace weft::explain {

/// By a signal such as SIGSTOP, or by a debugger. The thread did not ask for that sleep.
inline bool is_stopped(const Trace& trace, const ThreadState& row) {
  return trace.strings[row.state] == "T" || trace.strings[row.state] == "t";
}

}  // namespace weft::explain
