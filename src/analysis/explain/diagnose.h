#pragma once

#include "analysis/explain/options.h"
#include "trace/diagnosis.h"

namespace weft {
struct Trace;
}

namespace weft::explain {

/// Throws if the options name a frame or slice that the trace lacks.
Diagnosis diagnose(const Trace& trace, const Options& options = {});

/// For an export, which guesses no unit for a trace without frames.
Diagnosis diagnose_frames(const Trace& trace, const Options& options = {});

}  // namespace weft::explain
