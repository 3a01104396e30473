// Each run is a frame, which is recorded as it happens. Whatever we add to it lies within it.
#pragma once

#include <memory>
#include <optional>

#include "adapters/onnx/calls.h"
#include "adapters/onnx/run_profile.h"
#include "adapters/onnx/sessions.h"

namespace weft::onnx {

/// A run, from the program's call until it has the result.
class TracedRun {
 public:
  /// Makes a call that returns with the result.
  static void run_here(std::shared_ptr<Session> session, RunCall& call);

  TracedRun(std::shared_ptr<Session> session, AsyncRunCall& call);

  /// False if the runtime refuses the call. Otherwise its callback may free this at any moment.
  bool start();
  /// In the runtime's callback, once the call knows its error. False if the call was made again,
  /// and the program must not be called back yet.
  bool finish();
  /// After the program's callback.
  static void note_thread_is_free();

 private:
  TracedRun(std::shared_ptr<Session> session, RunCall& call, bool is_async);

  /// Its scope is opened again inside ours, so that the slices stay in it. Zeroed if there is none.
  weft_frame callers_frame() const;
  /// Returns the model's name. Use it as an argument of the run's slice, so that it is called only
  /// if our category is being recorded.
  const char* want_operators();
  bool begin_and_call();
  /// Whether the run failed only because we ended the session's profile under it. It is then to be
  /// tried again.
  bool forgives_error();
  void end(int64_t queued_until_ns = 0);
  void end_frame() const;

  std::shared_ptr<Session> session_;
  RunCall& call_;
  Run run_;
  std::optional<RunProfile> own_profile_;
  bool was_forgiven_ = false;
};

}  // namespace weft::onnx
