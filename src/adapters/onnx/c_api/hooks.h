// Each replaces some functions in the table that the program gets.
#pragma once

#include <atomic>

#include "adapters/onnx/runtime.h"
#include "adapters/onnx/settings.h"

namespace weft::onnx {

/// Whether the program has asked for a newer API than our headers have.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
inline constinit std::atomic<bool> program_has_newer_api = false;

/// What `hook_options` has seen of them. `options` may be null.
Settings settings_of(const OrtSessionOptions* options);

void hook_options(OrtApi& api);
void hook_run_options(OrtApi& api);
void hook_sessions(OrtApi& api);
void hook_runs(OrtApi& api);

}  // namespace weft::onnx
