#pragma once

#include <memory>

#include "capture/system/ftrace_instance.h"
#include "capture/system/system_source.h"

namespace weft {

/// Throws Error if ftrace cannot be used. In a pid namespace, it leaves out switches and lifetimes.
std::unique_ptr<SystemSource> start_ftrace(const SystemContext& context);

/// Stops `instance`, and writes what it holds.
void drain_ftrace(FtraceInstance instance, const SystemContext& context);

}  // namespace weft
