#pragma once

#include <optional>

#include "trace/trace.h"

namespace weft {

/// What `weft record --deadline` gave the streams that have none of their own.
std::optional<Duration> recorded_deadline(const Trace& trace);

}  // namespace weft
