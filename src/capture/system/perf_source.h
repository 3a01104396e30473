#pragma once

#include <memory>

#include "capture/system/system_source.h"

namespace weft {

/// The switches and lifetimes of the user's own threads, which need no privilege. They show no
/// wake-up, and no reason for blocking. Throws Error if perf is forbidden.
std::unique_ptr<SystemSource> start_perf(const SystemContext& context);

}  // namespace weft
