// The adapter's entry point: it gives the program a table of functions with our hooks in it.
#include <weft/weft.h>

#include <mutex>

#include "adapters/onnx/c_api/hooks.h"
#include "adapters/onnx/c_api/table_copy.h"

namespace weft::onnx {
namespace {

const OrtApiBase* runtime_base;
const OrtApi* hooked;
OrtApiBase hooked_base;

const OrtApi* get_api(uint32_t version) noexcept {
  // All versions share one table, which only grows.
  const OrtApi* api = runtime_base->GetApi(version);
  if (api != nullptr && version > ORT_API_VERSION) program_has_newer_api = true;
  return api == runtime ? hooked : api;
}

void install(const OrtApiBase* base) {
  runtime_base = base;
  static TableCopy copy;
  OrtApi* api = use_runtime(*base) ? copy.fill(runtime) : nullptr;
  if (api == nullptr) {
    WEFT_LOG("onnx", WEFT_WARNING, "cannot record ONNX Runtime %s", base->GetVersionString());
    return;
  }
  if (profiles_single_runs) hook_run_options(*api);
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
