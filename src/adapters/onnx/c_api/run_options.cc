#include "adapters/onnx/c_api/run_options.h"

#include <sched.h>

#include <functional>
#include <map>
#include <variant>

#include "adapters/onnx/c_api/hooks.h"
#include "adapters/onnx/c_api/slot_list.h"
#include "adapters/onnx/process_wide.h"

namespace weft::onnx {

/// One of the program's OrtRunOptions.
struct KnownOptions {
  using Setter = std::function<OrtStatus*(OrtRunOptions*)>;

  struct State {
    OrtRunOptions* options = nullptr;
    /// The latest call for each setting.
    std::map<std::string, Setter> setters;
    int runs = 0;
    bool was_shared = false;
    bool is_released = false;
    bool program_profiles = false;
    /// We have switched profiling on in it, for the only run that was using it.
    bool is_borrowed = false;
  };

  /// Under OptionsLock.
  State state;

  // RunOptionsSetTerminate may come from a signal handler, so it uses only these, with no lock.
  std::atomic<bool> terminates = false;
  std::atomic<int> visitors = 0;
  SlotList<OrtRunOptions, std::monostate> copies;
};

namespace {

using OptionsLock = ProcessWide<std::monostate>;

constinit SlotList<const OrtRunOptions, KnownOptions> known_options;

KnownOptions* find_known(const OrtRunOptions* options) {
  auto* slot = options != nullptr ? known_options.find(options) : nullptr;
  return slot != nullptr ? &slot->value : nullptr;
}

void release_if_unused(KnownOptions& known) {
  if (!known.state.is_released || known.state.runs != 0) return;
  known_options.find(known.state.options)->key = nullptr;
  runtime->ReleaseRunOptions(known.state.options);
  known.state = {};
  known.terminates = false;
}

#if ORT_API_VERSION >= 25
void stop_profiling(OrtRunOptions* options) {
  succeeds(runtime->RunOptionsDisableProfiling(options));
}

/// After the program's own call has given `status`, notes how to repeat that for a copy.
OrtStatus* remember(OrtStatus* status, const OrtRunOptions* options, const std::string& setting,
                    KnownOptions::Setter setter) {
  const OptionsLock lock;
  KnownOptions* known = status == nullptr ? find_known(options) : nullptr;
  if (known != nullptr) known->state.setters[setting] = std::move(setter);
  return status;
}

template <auto entry, typename Value>
OrtStatus* set(OrtRunOptions* options, const std::string& setting, Value value) {
  const auto setter = [value](OrtRunOptions* any) { return (runtime->*entry)(any, value); };
  return remember(setter(options), options, setting, setter);
}

template <auto entry, bool terminates>
OrtStatus* set_terminate(OrtRunOptions* options) noexcept {
  if (KnownOptions* known = find_known(options)) {
    known->terminates = terminates;
    ++known->visitors;
    for (auto* slot = known->copies.first(); slot != nullptr; slot = slot->next) {
      if (OrtRunOptions* copy = slot->key) succeeds((runtime->*entry)(copy));
    }
    --known->visitors;
  }
  return (runtime->*entry)(options);
}

OrtStatus* note_profiling(OrtStatus* status, const OrtRunOptions* options, bool is_on) {
  KnownOptions* known = status == nullptr ? find_known(options) : nullptr;
  if (known != nullptr) known->state.program_profiles = is_on;
  return status;
}

void hook_setters(OrtApi& api) {
  api.RunOptionsSetRunLogVerbosityLevel = [](OrtRunOptions* options, int level) noexcept {
    return set<&OrtApi::RunOptionsSetRunLogVerbosityLevel>(options, "verbosity", level);
  };
  api.RunOptionsSetRunLogSeverityLevel = [](OrtRunOptions* options, int level) noexcept {
    return set<&OrtApi::RunOptionsSetRunLogSeverityLevel>(options, "severity", level);
  };
  api.RunOptionsAddActiveLoraAdapter = [](OrtRunOptions* options,
                                          const OrtLoraAdapter* adapter) noexcept {
    // Each adds to those before it, and a map keeps keys of one length in order.
    static std::atomic<uint64_t> serial = 1'000'000'000'000;
    return set<&OrtApi::RunOptionsAddActiveLoraAdapter>(
        options, "adapter " + std::to_string(serial++), adapter);
  };
  api.RunOptionsSetRunTag = [](OrtRunOptions* options, const char* tag) noexcept {
    OrtStatus* status = runtime->RunOptionsSetRunTag(options, tag);
    if (tag == nullptr) return status;
    return remember(status, options, "tag", [kept = std::string(tag)](OrtRunOptions* copy) {
      return runtime->RunOptionsSetRunTag(copy, kept.c_str());
    });
  };
  api.AddRunConfigEntry = [](OrtRunOptions* options, const char* key, const char* value) noexcept {
    if (OrtStatus* status = runtime->AddRunConfigEntry(options, key, value)) return status;
    return remember(nullptr, options, std::string("entry ") + key,
                    [name = std::string(key), kept = std::string(value)](OrtRunOptions* copy) {
                      return runtime->AddRunConfigEntry(copy, name.c_str(), kept.c_str());
                    });
  };
  api.RunOptionsSetSyncStream = [](OrtRunOptions* options, OrtSyncStream* stream) noexcept {
    runtime->RunOptionsSetSyncStream(options, stream);
    remember(nullptr, options, "stream", [stream](OrtRunOptions* copy) -> OrtStatus* {
      runtime->RunOptionsSetSyncStream(copy, stream);
      return nullptr;
    });
  };
  api.RunOptionsSetTerminate = set_terminate<&OrtApi::RunOptionsSetTerminate, true>;
  api.RunOptionsUnsetTerminate = set_terminate<&OrtApi::RunOptionsUnsetTerminate, false>;
  api.RunOptionsEnableProfiling = [](OrtRunOptions* options, const char* prefix) noexcept {
    const OptionsLock lock;
    return note_profiling(runtime->RunOptionsEnableProfiling(options, prefix), options, true);
  };
  api.RunOptionsDisableProfiling = [](OrtRunOptions* options) noexcept {
    const OptionsLock lock;
    return note_profiling(runtime->RunOptionsDisableProfiling(options), options, false);
  };
}
#else
void stop_profiling(OrtRunOptions*) {}
void hook_setters(OrtApi&) {}
#endif

}  // namespace

void hook_run_options(OrtApi& api) {
  hook_setters(api);
  api.CreateRunOptions = [](OrtRunOptions** out) noexcept -> OrtStatus* {
    if (OrtStatus* status = runtime->CreateRunOptions(out)) return status;
    const OptionsLock lock;
    auto& slot = known_options.free_slot();
    slot.key = slot.value.state.options = *out;
    return nullptr;
  };
  api.ReleaseRunOptions = [](OrtRunOptions* options) noexcept {
    const OptionsLock lock;
    KnownOptions* known = find_known(options);
    if (known == nullptr) return runtime->ReleaseRunOptions(options);
    known->state.is_released = true;
    release_if_unused(*known);
  };
}

OptionsOfRun::OptionsOfRun(const OrtRunOptions* programs)
    : programs_(programs), known_(find_known(programs)) {
  if (known_ == nullptr) return;
  const OptionsLock lock;
  KnownOptions::State& state = known_->state;
  if (++state.runs > 1) state.was_shared = true;
  if (state.is_borrowed && !state.program_profiles) make_copy();
}

OptionsOfRun::~OptionsOfRun() {
  if (known_ != nullptr) {
    const OptionsLock lock;
    KnownOptions::State& state = known_->state;
    if (has_borrowed_) {
      state.is_borrowed = false;
      if (!state.program_profiles) stop_profiling(state.options);
    }
    if (copy_ != nullptr) {
      known_->copies.find(copy_)->key = nullptr;
      while (known_->visitors != 0) sched_yield();
    }
    --state.runs;
    release_if_unused(*known_);
  }
  if (copy_ != nullptr) runtime->ReleaseRunOptions(copy_);
}

std::optional<Gap> OptionsOfRun::profile_into(const std::string& prefix) {
  if (programs_ == nullptr) {
    if (!succeeds(runtime->CreateRunOptions(&copy_))) return Gap::kNoProfile;
  } else {
    if (known_ == nullptr) return Gap::kUnknownOptions;
    const OptionsLock lock;
    KnownOptions::State& state = known_->state;
    if (state.program_profiles) return Gap::kOwnRunProfile;
    if (!state.was_shared) {
      has_borrowed_ = state.is_borrowed = start_profiling(state.options, prefix.c_str());
      return has_borrowed_ ? std::nullopt : std::optional(Gap::kNoProfile);
    }
    // A copy would lack what such a program has set by calls that we do not know.
    if (program_has_newer_api && copy_ == nullptr) return Gap::kUnknownOptions;
    if (copy_ == nullptr && !make_copy()) return Gap::kNoProfile;
  }
  return start_profiling(copy_, prefix.c_str()) ? std::nullopt : std::optional(Gap::kNoProfile);
}

bool OptionsOfRun::make_copy() {
  if (!succeeds(runtime->CreateRunOptions(&copy_))) return false;
  for (const auto& [setting, setter] : known_->state.setters) succeeds(setter(copy_));
  // Listed first, so that it cannot miss a call that comes just now.
  known_->copies.free_slot().key = copy_;
  if (known_->terminates) succeeds(runtime->RunOptionsSetTerminate(copy_));
  return true;
}

}  // namespace weft::onnx
