// The adapter's entry point: it gives the program a table of functions with our hooks in it.
#include <weft/weft.h>

#include <cstdlib>
#include <mutex>
#include <string_view>

#include "adapters/onnx/hooks.h"
#include "adapters/onnx/sandbox.h"
#include "adapters/onnx/table_copy.h"

namespace weft::onnx {
namespace {

/// Release 1.N has version N of the API. This one has all that the adapter calls.
constexpr uint32_t kOldestApi = 7;
constexpr uint32_t kApiWithRunProfiles = 25;

const OrtApiBase* runtime_base;
const OrtApi* hooked;
OrtApiBase hooked_base;

/// Asking a runtime for a version that it lacks would make it print an error.
bool is_older(std::string_view version, uint32_t api) {
  return version.starts_with("0.") ||
         (version.starts_with("1.") && std::strtoul(&version[2], nullptr, 10) < api);
}

const OrtApi* get_api(uint32_t version) noexcept {
  // All versions share one table, which only grows.
  const OrtApi* api = runtime_base->GetApi(version);
  if (api != nullptr && version > ORT_API_VERSION) program_has_newer_api = true;
  return api == runtime ? hooked : api;
}

void install(const OrtApiBase* base) {
  runtime_base = base;
  runtime_version = base->GetVersionString();
  weft_metadata("onnxruntime", runtime_version);
  runtime = is_older(runtime_version, kOldestApi) ? nullptr : base->GetApi(kOldestApi);
  static TableCopy copy;
  OrtApi* api = copy.fill(runtime);
  if (api == nullptr) {
    WEFT_LOG("onnx", WEFT_WARNING, "cannot record ONNX Runtime %s", runtime_version);
    return;
  }
  profiles_single_runs =
      ORT_API_VERSION >= kApiWithRunProfiles && !is_older(runtime_version, kApiWithRunProfiles);
  if (profiles_single_runs) hook_run_options(*api);
  watch_for_sandbox();
  hook_options(*api);
  hook_sessions(*api);
  hook_runs(*api);
  hooked = api;
  hooked_base = *base;
  hooked_base.GetApi = get_api;
}

}  // namespace
}  // namespace weft::onnx

extern "C" const OrtApiBase* weft_onnx_wrap(const OrtApiBase* base) {
  using namespace weft::onnx;
  static std::once_flag once;
  std::call_once(once, install, base);
  return hooked != nullptr ? &hooked_base : base;
}
