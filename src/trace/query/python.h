// How a Python program shows in a trace.
#pragma once

#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// A call of a Python function has no address, and its source file stands in for a binary.
bool is_python_call(const Trace& trace, const Callsite& callsite);
/// Whether the binary is CPython itself, as a program or as a library.
bool is_interpreter(const Trace& trace, BinaryId binary);

/// By callsite: the innermost Python call of its stack, if there is one.
std::vector<CallsiteId> find_python_calls(const Trace& trace);
/// By process: whether it says that it runs Python, or its stacks or its name show that.
std::vector<bool> find_python_processes(const Trace& trace);

/// How to get frames, if the trace is of a Python program and has none. Otherwise empty.
std::string_view advise_on_python_frames(const Trace& trace);

}  // namespace weft
