// What a picture calls things. None of these is empty.
#pragma once

#include <string>

#include "trace/trace.h"

namespace weft {

/// "infer"; or without a name, "thread 871".
std::string title_of(const Trace& trace, ThreadId thread);
std::string title_of(const Trace& trace, ProcessId process);
std::string title_of(const Trace& trace, TrackId track);

}  // namespace weft
