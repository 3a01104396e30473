#pragma once

#include "trace/trace.h"

namespace weft::explain {

/// "step#7" is "step", where the trace has that name too, as that of a stream.
StringId without_number(const Trace& trace, StringId name);

}  // namespace weft::explain
