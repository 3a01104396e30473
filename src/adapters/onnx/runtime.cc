#include "adapters/onnx/runtime.h"

#include <weft/weft.h>

#include <cstdlib>
#include <string_view>

#include "adapters/onnx/sandbox.h"

namespace weft::onnx {
namespace {

/// Release 1.N has version N of the API. This one has all that the adapter calls.
constexpr uint32_t kOldestApi = 7;
constexpr uint32_t kApiWithRunProfiles = 25;

/// Asking a runtime for a version that it lacks would make it print an error.
bool is_older(std::string_view version, uint32_t api) {
  return version.starts_with("0.") ||
         (version.starts_with("1.") && std::strtoul(&version[2], nullptr, 10) < api);
}

}  // namespace

bool use_runtime(const OrtApiBase& base) {
  const char* version = base.GetVersionString();
  weft_metadata("onnxruntime", version);
  runtime = is_older(version, kOldestApi) ? nullptr : base.GetApi(kOldestApi);
  if (runtime == nullptr) return false;
  profiles_single_runs =
      ORT_API_VERSION >= kApiWithRunProfiles && !is_older(version, kApiWithRunProfiles);
  watch_for_sandbox();
  return true;
}

bool start_profiling([[maybe_unused]] OrtRunOptions* options, [[maybe_unused]] const char* prefix) {
#if ORT_API_VERSION >= 25
  return succeeds(runtime->RunOptionsEnableProfiling(options, prefix));
#else
  return false;
#endif
}

}  // namespace weft::onnx
