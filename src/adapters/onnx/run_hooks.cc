// Each run is a frame, which is recorded as it happens. Whatever we add to it lies within it.
#include <tuple>

#include "adapters/onnx/hooks.h"
#include "adapters/onnx/run_limit.h"
#include "adapters/onnx/run_profile.h"
#include "adapters/onnx/sessions.h"

namespace weft::onnx {
namespace {

/// A run, from the program's call until it has the result.
class TracedRun {
 public:
  TracedRun(std::shared_ptr<Session> session, bool is_async)
      : session_(std::move(session)), run_{.owner = weft_frame_current(), .is_async = is_async} {
    run_.frame = weft_frame_begin(session_->stream->handle, session_->stream->frames++);
    if (run_.owner.id == 0) run_.owner = run_.frame;
  }

  weft_frame frame() const { return run_.frame; }
  /// Its scope is opened again inside ours, so that the slices stay in it. Zeroed if there is none.
  weft_frame callers_frame() const {
    return run_.owner.id != run_.frame.id ? run_.owner : weft_frame{};
  }

  /// Returns the model's name. Use it as an argument of the run's slice, so that it is called only
  /// if our category is being recorded.
  const char* want_operators() {
    run_.wants_operators = run_limit() != 0;
    return session_->stream->name.c_str();
  }

  /// Returns the options for the runtime.
  const OrtRunOptions* begin(const OrtRunOptions* options) {
    if (session_->profile) session_->profile->enter(run_);
    if (profiles_single_runs) {
      options = own_profile_.emplace(run_, options, *session_).options();
    }
    run_.begin_ns = now_ns();
    return options;
  }

  void end(const OrtStatus* status, int64_t queued_until_ns = 0) {
    run_.queued_until_ns = queued_until_ns;
    run_.end_ns = now_ns();
    run_.succeeded = status == nullptr;
    if (status != nullptr) {
      WEFT_LOG("onnx", WEFT_ERROR, "%s: %s", session_->stream->name.c_str(),
               runtime->GetErrorMessage(status));
    }
    const bool was_profiled = own_profile_ ? own_profile_->is_profiled() : run_.is_in_profile;
    if (own_profile_) own_profile_->finish(run_);
    own_profile_.reset();
    if (session_->profile) {
      session_->profile->leave(run_);
    } else if (!profiles_single_runs) {
      session_->caveats.note_gap(run_, session_->obstacle.value_or(Gap::kNoProfile));
    }
    if (session_->pool) session_->pool->sweep_if_due(run_, was_profiled);
  }

  /// Whether the run failed only because we ended the session's profile under it. It is then
  /// tried again, and `status` is released.
  bool forgives(OrtStatus* status) {
    if (status == nullptr || was_forgiven_ || !run_.is_in_profile || !session_->profile ||
        !session_->profile->has_caused(status)) {
      return false;
    }
    runtime->ReleaseStatus(status);
    was_forgiven_ = true;
    WEFT_LOG("onnx", WEFT_WARNING, "%s: a run was repeated, since the profile ended under it",
             session_->stream->name.c_str());
    return true;
  }

  void end_frame() const { (run_.succeeded ? weft_frame_end : weft_frame_drop)(run_.frame); }

 private:
  std::shared_ptr<Session> session_;
  Run run_;
  std::optional<RunProfile> own_profile_;
  bool was_forgiven_ = false;
};

template <auto entry, typename... Arguments>
OrtStatus* run_here(OrtSession* handle, const OrtRunOptions* options,
                    Arguments... arguments) noexcept {
  const InRun in_run;
  auto session = find_session(handle);
  if (!session) return (runtime->*entry)(handle, OptionsOfRun(options).get(), arguments...);
  TracedRun run(std::move(session), false);
  OrtStatus* status = nullptr;
  {
    WEFT_FRAME_SCOPE(run.frame());
    WEFT_FRAME_SCOPE(run.callers_frame());
    WEFT_SCOPE("onnx", "Run", WEFT_STR("model", run.want_operators()));
    status = (runtime->*entry)(handle, run.begin(options), arguments...);
    if (run.forgives(status)) status = (runtime->*entry)(handle, options, arguments...);
    run.end(status);
  }
  run.end_frame();
  return status;
}

#if ORT_API_VERSION >= 16
struct PendingRun {
  PendingRun(std::shared_ptr<Session> session, RunAsyncCallbackFn function, void* data)
      : run(std::move(session), true), callback(function), user_data(data) {}

  TracedRun run;
  RunAsyncCallbackFn callback;
  void* user_data;
  std::function<OrtStatus*()> submit_again;
};

[[gnu::tls_model("initial-exec")]] thread_local int64_t last_callback_end_ns = 0;

/// The runtime calls this on the thread that ran it.
void finish_async(void* data, OrtValue** outputs, size_t count, OrtStatus* status) {
  if (auto* again = static_cast<PendingRun*>(data); again->run.forgives(status)) {
    // A copy, since the run may end, and free the original, before this returns.
    status = std::function(again->submit_again)();
    if (status == nullptr) return;
  }
  std::unique_ptr<PendingRun> pending(static_cast<PendingRun*>(data));
  {
    const InRun in_run;
    WEFT_FRAME_SCOPE(pending->run.frame());
    WEFT_FRAME_SCOPE(pending->run.callers_frame());
    pending->run.end(status, last_callback_end_ns);
  }
  pending->run.end_frame();
  const RunAsyncCallbackFn callback = pending->callback;
  void* user_data = pending->user_data;
  // First, or our hold on the environment might be the last, and end this thread from within.
  pending.reset();
  callback(user_data, outputs, count, status);
  last_callback_end_ns = now_ns();
}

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
  auto pending = std::make_unique<PendingRun>(session, callback, user_data);
  if (session->profile) {
    pending->submit_again = [=, data = pending.get()] {
      return submit(options, finish_async, data);
    };
  }
  TracedRun& run = pending->run;
  OrtStatus* status = nullptr;
  {
    WEFT_FRAME_SCOPE(run.frame());
    WEFT_FRAME_SCOPE(run.callers_frame());
    WEFT_SCOPE("onnx", "RunAsync", WEFT_STR("model", run.want_operators()));
    const auto start = [=, data = pending.get()] {
      return submit(data->run.begin(options), finish_async, data);
    };
    const auto start_later = [=, data = pending.get()] {
      if (OrtStatus* error = start()) finish_async(data, outputs, 0, error);
    };
    if (!session->profile || !session->profile->postpone(start_later)) status = start();
    if (status == nullptr) {
      std::ignore = pending.release();
      return nullptr;
    }
    run.end(status);
  }
  run.end_frame();
  return status;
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
