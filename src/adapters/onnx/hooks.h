// Each replaces some functions in the table that the program gets.
#pragma once

#include "adapters/onnx/runtime.h"

namespace weft::onnx {

void hook_options(OrtApi& api);
void hook_run_options(OrtApi& api);
void hook_sessions(OrtApi& api);
void hook_runs(OrtApi& api);

}  // namespace weft::onnx
