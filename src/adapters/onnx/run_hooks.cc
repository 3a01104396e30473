// Each run is a frame, which is recorded as it happens.
#include <unistd.h>

#include <ctime>
#include <tuple>

#include "adapters/onnx/hooks.h"
#include "adapters/onnx/sessions.h"

namespace weft::onnx {
namespace {

int64_t now_ns() { return static_cast<int64_t>(weft_now_ns()); }

/// From the narrowest of a few brackets, since the thread may be interrupted in one.
int64_t measure_wall_lead_ns() {
  int64_t lead_ns = 0;
  int64_t narrowest_ns = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    timespec wall{};
    const int64_t before_ns = now_ns();
    clock_gettime(CLOCK_REALTIME, &wall);
    const int64_t width_ns = now_ns() - before_ns;
    if (width_ns >= narrowest_ns) continue;
    narrowest_ns = width_ns;
    lead_ns = int64_t{wall.tv_sec} * 1'000'000'000 + wall.tv_nsec - (before_ns + width_ns / 2);
  }
  return lead_ns;
}

Run begin_run(Session& session, bool is_async) {
  if (session.profiler) session.profiler->enter(!is_async);
  Run run{
      .owner = weft_frame_current(), .is_async = is_async, .wall_lead_ns = measure_wall_lead_ns()};
  run.frame = weft_frame_begin(session.stream->handle, session.stream->frames++);
  if (run.owner.id == 0) run.owner = run.frame;
  run.is_recorded = weft_recording();
  return run;
}

void end_run(Session& session, Run& run, const OrtStatus* status) {
  run.succeeded = status == nullptr;
  if (run.succeeded) {
    weft_frame_end(run.frame);
  } else {
    WEFT_LOG("onnx", WEFT_ERROR, "%s: %s", session.stream->name.c_str(),
             runtime->GetErrorMessage(status));
    weft_frame_drop(run.frame);
  }
  run.tid = static_cast<uint32_t>(gettid());
  if (session.profiler) session.profiler->leave(run);
}

/// Its scope is opened again inside ours, so that the slices stay in it. Zeroed if there is none.
weft_frame callers_frame(const Run& run) {
  return run.owner.id != run.frame.id ? run.owner : weft_frame{};
}

template <auto entry, typename... Arguments>
OrtStatus* run_here(OrtSession* handle, Arguments... arguments) noexcept {
  const InRun in_run;
  const auto session = find_session(handle);
  if (!session) return (runtime->*entry)(handle, arguments...);
  Run run = begin_run(*session, false);
  OrtStatus* status = nullptr;
  {
    WEFT_FRAME_SCOPE(run.frame);
    WEFT_FRAME_SCOPE(callers_frame(run));
    WEFT_SCOPE("onnx", "Run", WEFT_STR("model", session->stream->name.c_str()));
    run.begin_ns = now_ns();
    status = (runtime->*entry)(handle, arguments...);
    run.end_ns = now_ns();
  }
  end_run(*session, run, status);
  return status;
}

#if ORT_API_VERSION >= 16
struct PendingRun {
  std::shared_ptr<Session> session;
  Run run;
  RunAsyncCallbackFn callback;
  void* user_data;
};

/// The runtime calls this on the thread that ran it.
void finish_async(void* data, OrtValue** outputs, size_t count, OrtStatus* status) {
  const std::unique_ptr<PendingRun> pending(static_cast<PendingRun*>(data));
  pending->run.end_ns = now_ns();
  {
    const InRun in_run;
    end_run(*pending->session, pending->run, status);
  }
  pending->callback(pending->user_data, outputs, count, status);
}

OrtStatus* run_async(OrtSession* handle, const OrtRunOptions* options,
                     const char* const* input_names, const OrtValue* const* inputs,
                     size_t input_count, const char* const* output_names, size_t output_count,
                     OrtValue** outputs, RunAsyncCallbackFn callback, void* user_data) noexcept {
  const auto submit = [&](RunAsyncCallbackFn function, void* data) {
    return runtime->RunAsync(handle, options, input_names, inputs, input_count, output_names,
                             output_count, outputs, function, data);
  };
  const InRun in_run;
  const auto session = find_session(handle);
  if (!session) return submit(callback, user_data);
  Run run = begin_run(*session, true);
  OrtStatus* status = nullptr;
  {
    WEFT_FRAME_SCOPE(run.frame);
    WEFT_FRAME_SCOPE(callers_frame(run));
    WEFT_SCOPE("onnx", "RunAsync", WEFT_STR("model", session->stream->name.c_str()));
    run.end_ns = run.begin_ns = now_ns();
    auto pending = std::make_unique<PendingRun>(session, run, callback, user_data);
    status = submit(finish_async, pending.get());
    if (status == nullptr) std::ignore = pending.release();
  }
  if (status != nullptr) end_run(*session, run, status);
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
