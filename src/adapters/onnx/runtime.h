#pragma once

#include <onnxruntime_c_api.h>

namespace weft::onnx {

/// The runtime's own functions. They are set before any hook can run.
// NOLINTBEGIN(bugprone-dynamic-static-initializers): they are constinit.
inline constinit const OrtApi* runtime = nullptr;
/// Whether the runtime can, and our headers know how.
inline constinit bool profiles_single_runs = false;
/// Whether a session of ours can join the program's environment. Python's module has kept that to
/// itself up to 1.22.
inline constinit bool shares_environment = true;
// NOLINTEND(bugprone-dynamic-static-initializers)

/// Sets the first two. False if the runtime is too old.
bool use_runtime(const OrtApiBase& base);

/// For calls of our own, whose errors the program must not see.
inline bool succeeds(OrtStatus* status) {
  if (status != nullptr) runtime->ReleaseStatus(status);
  return status == nullptr;
}

/// Has the runs with these options profiled. It needs `profiles_single_runs`.
bool start_profiling(OrtRunOptions* options, const char* prefix);

}  // namespace weft::onnx
