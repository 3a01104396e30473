#pragma once

#include "trace/trace.h"

namespace weft {

/// Adds `shift` to the time in every row. The trace's bounds and time base stay.
void shift_times(Trace& trace, Duration shift);

}  // namespace weft
