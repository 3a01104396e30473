// Each replaces some functions in the table that the program gets.
#pragma once

#include "adapters/onnx/runtime.h"

namespace weft::onnx {

void hook_options(OrtApi& api);
void hook_run_options(OrtApi& api);
void hook_sessions(OrtApi& api);
void hook_runs(OrtApi& api);

/// Whether the program has switched the profiler on in these.
bool program_profiles(const OrtSessionOptions* options);

}  // namespace weft::onnx
