#pragma once

#include <onnxruntime_c_api.h>

#include <atomic>
#include <string>

namespace weft::onnx {

/// The runtime's own functions, and its version. They are set before any hook can run.
// NOLINTBEGIN(bugprone-dynamic-static-initializers): they are constinit.
inline constinit const OrtApi* runtime = nullptr;
inline constinit const char* runtime_version = "";
/// Whether the runtime can, and our headers know how.
inline constinit bool profiles_single_runs = false;
/// Whether the program has asked for a newer API than our headers have.
inline constinit std::atomic<bool> program_has_newer_api = false;
// NOLINTEND(bugprone-dynamic-static-initializers)

/// For calls of our own, whose errors the program must not see.
inline bool succeeds(OrtStatus* status) {
  if (status != nullptr) runtime->ReleaseStatus(status);
  return status == nullptr;
}

/// What a function such as SessionEndProfiling allocates; empty if it fails.
template <typename Function, typename Object>
std::string text_from(Function function, Object* object) {
  OrtAllocator* allocator = nullptr;
  char* allocated = nullptr;
  if (!succeeds(runtime->GetAllocatorWithDefaultOptions(&allocator)) ||
      !succeeds(function(object, allocator, &allocated)) || allocated == nullptr) {
    return {};
  }
  std::string text = allocated;
  allocator->Free(allocator, allocated);
  return text;
}

}  // namespace weft::onnx
