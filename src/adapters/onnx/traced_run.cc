#include "adapters/onnx/traced_run.h"

#include "adapters/onnx/run_limit.h"

namespace weft::onnx {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local int64_t last_callback_end_ns = 0;

}  // namespace

TracedRun::TracedRun(std::shared_ptr<Session> session, RunCall& call, bool is_async)
    : session_(std::move(session)),
      call_(call),
      run_{.owner = weft_frame_current(), .is_async = is_async} {
  run_.frame = weft_frame_begin(session_->stream->handle, session_->stream->frames++);
  if (run_.owner.id == 0) run_.owner = run_.frame;
}

TracedRun::TracedRun(std::shared_ptr<Session> session, AsyncRunCall& call)
    : TracedRun(std::move(session), call, /*is_async=*/true) {}

void TracedRun::run_here(std::shared_ptr<Session> session, RunCall& call) {
  TracedRun run(std::move(session), call, /*is_async=*/false);
  {
    WEFT_FRAME_SCOPE(run.run_.frame);
    WEFT_FRAME_SCOPE(run.callers_frame());
    WEFT_SCOPE("onnx", "Run", WEFT_STR("model", run.want_operators()));
    if (!run.begin_and_call() && run.forgives_error()) call.make();
    run.end();
  }
  run.end_frame();
}

bool TracedRun::start() {
  {
    WEFT_FRAME_SCOPE(run_.frame);
    WEFT_FRAME_SCOPE(callers_frame());
    WEFT_SCOPE("onnx", "RunAsync", WEFT_STR("model", want_operators()));
    const auto start_later = [this] {
      if (!begin_and_call()) static_cast<AsyncRunCall&>(call_).report_error();
    };
    if (session_->profile && session_->profile->postpone(start_later)) return true;
    if (begin_and_call()) return true;
    end();
  }
  end_frame();
  return false;
}

bool TracedRun::finish() {
  if (forgives_error() && call_.make()) return false;
  {
    const InRun in_run;
    WEFT_FRAME_SCOPE(run_.frame);
    WEFT_FRAME_SCOPE(callers_frame());
    end(last_callback_end_ns);
  }
  end_frame();
  return true;
}

void TracedRun::note_thread_is_free() { last_callback_end_ns = now_ns(); }

weft_frame TracedRun::callers_frame() const {
  return run_.owner.id != run_.frame.id ? run_.owner : weft_frame{};
}

const char* TracedRun::want_operators() {
  run_.wants_operators = run_limit() != 0;
  return session_->stream->name.c_str();
}

bool TracedRun::begin_and_call() {
  if (session_->profile) session_->profile->enter(run_);
  if (profiles_single_runs) own_profile_.emplace(run_, call_, *session_);
  run_.begin_ns = now_ns();
  return call_.make();
}

bool TracedRun::forgives_error() {
  if (call_.error() == nullptr || was_forgiven_ || !run_.is_in_profile || !session_->profile ||
      !session_->profile->has_caused(call_.error())) {
    return false;
  }
  was_forgiven_ = true;
  WEFT_LOG("onnx", WEFT_WARNING, "%s: a run was repeated, since the profile ended under it",
           session_->stream->name.c_str());
  return true;
}

void TracedRun::end(int64_t queued_until_ns) {
  run_.queued_until_ns = queued_until_ns;
  run_.end_ns = now_ns();
  run_.succeeded = call_.error() == nullptr;
  if (!run_.succeeded) {
    WEFT_LOG("onnx", WEFT_ERROR, "%s: %s", session_->stream->name.c_str(), call_.error());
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

void TracedRun::end_frame() const {
  (run_.succeeded ? weft_frame_end : weft_frame_drop)(run_.frame);
}

}  // namespace weft::onnx
