// The C API's calls that run a session.
#include <functional>
#include <tuple>
#include <utility>

#include "adapters/onnx/c_api/hooks.h"
#include "adapters/onnx/c_api/run_options.h"
#include "adapters/onnx/traced_run.h"

namespace weft::onnx {
namespace {

/// `Function` calls the runtime with the options that it is given.
template <typename Kind, typename Function>
class ApiCall : public Kind {
 public:
  ApiCall(const OrtRunOptions* programs, Function function)
      : options_(programs), function_(std::move(function)) {}

  std::optional<Gap> profile_into(const std::string& prefix) override {
    return options_.profile_into(prefix);
  }

  bool make() override {
    succeeds(take_status());
    // A copy, since an asynchronous run may free the original before it returns.
    OrtStatus* status = Function(function_)(options_.get());
    if (status != nullptr) status_ = status;
    return status == nullptr;
  }

  const char* error() const override {
    return status_ != nullptr ? runtime->GetErrorMessage(status_) : nullptr;
  }

  OrtStatus* take_status() { return std::exchange(status_, nullptr); }
  void set_status(OrtStatus* status) { status_ = status; }

 private:
  OptionsOfRun options_;
  Function function_;
  OrtStatus* status_ = nullptr;
};

template <auto entry, typename... Arguments>
OrtStatus* run_here(OrtSession* handle, const OrtRunOptions* options,
                    Arguments... arguments) noexcept {
  const auto run = [&](const OrtRunOptions* chosen) {
    return (runtime->*entry)(handle, chosen, arguments...);
  };
  const InRun in_run;
  ApiCall<RunCall, decltype(run)> call(options, run);
  if (auto session = find_session(handle)) {
    TracedRun::run_here(std::move(session), call);
  } else {
    call.make();
  }
  return call.take_status();
}

#if ORT_API_VERSION >= 16
using Submit = std::function<OrtStatus*(const OrtRunOptions*, RunAsyncCallbackFn, void*)>;

class PendingRun final
    : public ApiCall<AsyncRunCall, std::function<OrtStatus*(const OrtRunOptions*)>> {
 public:
  PendingRun(std::shared_ptr<Session> session, const OrtRunOptions* options, const Submit& submit,
             OrtValue** outputs, RunAsyncCallbackFn callback, void* user_data)
      : ApiCall(options, [this, submit](
                             const OrtRunOptions* chosen) { return submit(chosen, finish, this); }),
        run_(std::move(session), *this),
        outputs_(outputs),
        callback_(callback),
        user_data_(user_data) {}

  bool start() { return run_.start(); }
  void report_error() override { finish(this, outputs_, 0, take_status()); }

 private:
  /// The runtime calls this on the thread that ran it.
  static void finish(void* data, OrtValue** outputs, size_t count, OrtStatus* status) {
    auto* self = static_cast<PendingRun*>(data);
    self->set_status(status);
    if (!self->run_.finish()) return;
    std::unique_ptr<PendingRun> pending(self);
    const RunAsyncCallbackFn callback = pending->callback_;
    void* user_data = pending->user_data_;
    status = pending->take_status();
    // First, or our hold on the environment might be the last, and end this thread from within.
    pending.reset();
    callback(user_data, outputs, count, status);
    TracedRun::note_thread_is_free();
  }

  TracedRun run_;
  OrtValue** outputs_;
  RunAsyncCallbackFn callback_;
  void* user_data_;
};

OrtStatus* run_async(OrtSession* handle, const OrtRunOptions* options,
                     const char* const* input_names, const OrtValue* const* inputs,
                     size_t input_count, const char* const* output_names, size_t output_count,
                     OrtValue** outputs, RunAsyncCallbackFn callback, void* user_data) noexcept {
  const auto submit = [=](const OrtRunOptions* chosen, RunAsyncCallbackFn function, void* data) {
    return runtime->RunAsync(handle, chosen, input_names, inputs, input_count, output_names,
                             output_count, outputs, function, data);
  };
  const InRun in_run;
  const auto session = find_session(handle);
  if (!session) return submit(options, callback, user_data);
  auto pending =
      std::make_unique<PendingRun>(session, options, submit, outputs, callback, user_data);
  if (!pending->start()) return pending->take_status();
  std::ignore = pending.release();
  return nullptr;
}
#endif

}  // namespace

void hook_runs(OrtApi& api) {
  api.Run = run_here<&OrtApi::Run>;
  api.RunWithBinding = run_here<&OrtApi::RunWithBinding>;
#if ORT_API_VERSION >= 16
  api.RunAsync = run_async;
#endif
}

}  // namespace weft::onnx
