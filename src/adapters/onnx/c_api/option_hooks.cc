// Session options cannot be asked what is in them, so we keep track.
#include <unordered_map>

#include "adapters/onnx/c_api/hooks.h"
#include "adapters/onnx/process_wide.h"
#include "adapters/onnx/settings.h"

namespace weft::onnx {
namespace {

using Known = ProcessWide<std::unordered_map<const OrtSessionOptions*, Settings>>;

std::atomic<int> shared_threads = 0;

/// After the program's call has given `status`.
template <typename Value>
OrtStatus* note(OrtStatus* status, const OrtSessionOptions* options, Value Settings::* setting,
                Value value) {
  if (status == nullptr) Known()->operator[](options).*setting = value;
  return status;
}

}  // namespace

Settings settings_of(const OrtSessionOptions* options) {
  const Known known;
  const auto entry = known->find(options);
  Settings settings = entry != known->end() ? entry->second : Settings{};
  if (settings.shares_pool) settings.threads = shared_threads;
  return settings;
}

void hook_options(OrtApi& api) {
  api.EnableProfiling = [](OrtSessionOptions* options, const char* prefix) noexcept {
    return note(runtime->EnableProfiling(options, prefix), options, &Settings::profiles, true);
  };
  api.DisableProfiling = [](OrtSessionOptions* options) noexcept {
    return note(runtime->DisableProfiling(options), options, &Settings::profiles, false);
  };
  api.SetIntraOpNumThreads = [](OrtSessionOptions* options, int count) noexcept {
    return note(runtime->SetIntraOpNumThreads(options, count), options, &Settings::threads, count);
  };
  api.SetGlobalIntraOpNumThreads = [](OrtThreadingOptions* options, int count) noexcept {
    shared_threads = count;
    return runtime->SetGlobalIntraOpNumThreads(options, count);
  };
  api.DisablePerSessionThreads = [](OrtSessionOptions* options) noexcept {
    return note(runtime->DisablePerSessionThreads(options), options, &Settings::shares_pool, true);
  };
  api.SetSessionExecutionMode = [](OrtSessionOptions* options, ExecutionMode mode) noexcept {
    return note(runtime->SetSessionExecutionMode(options, mode), options, &Settings::is_parallel,
                mode == ORT_PARALLEL);
  };
  api.CloneSessionOptions = [](const OrtSessionOptions* from, OrtSessionOptions** to) noexcept {
    OrtStatus* status = runtime->CloneSessionOptions(from, to);
    const Settings settings = settings_of(from);
    if (status == nullptr) Known()->insert_or_assign(*to, settings);
    return status;
  };
  api.ReleaseSessionOptions = [](OrtSessionOptions* options) noexcept {
    Known()->erase(options);
    runtime->ReleaseSessionOptions(options);
  };
}

}  // namespace weft::onnx
