// Session options cannot be asked whether they switch the profiler on, so we keep track.
#include <unordered_set>

#include "adapters/onnx/hooks.h"
#include "adapters/onnx/process_wide.h"

namespace weft::onnx {
namespace {

using Profiled = ProcessWide<std::unordered_set<const OrtSessionOptions*>>;

}  // namespace

bool program_profiles(const OrtSessionOptions* options) { return Profiled()->contains(options); }

void hook_options(OrtApi& api) {
  api.EnableProfiling = [](OrtSessionOptions* options, const char* prefix) noexcept {
    OrtStatus* status = runtime->EnableProfiling(options, prefix);
    if (status == nullptr) Profiled()->insert(options);
    return status;
  };
  api.DisableProfiling = [](OrtSessionOptions* options) noexcept {
    Profiled()->erase(options);
    return runtime->DisableProfiling(options);
  };
  api.CloneSessionOptions = [](const OrtSessionOptions* from, OrtSessionOptions** to) noexcept {
    OrtStatus* status = runtime->CloneSessionOptions(from, to);
    if (status == nullptr && program_profiles(from)) Profiled()->insert(*to);
    return status;
  };
  api.ReleaseSessionOptions = [](OrtSessionOptions* options) noexcept {
    Profiled()->erase(options);
    runtime->ReleaseSessionOptions(options);
  };
}

}  // namespace weft::onnx
