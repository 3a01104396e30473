#pragma once

#include <unistd.h>

#include "adapters/onnx/runtime.h"

namespace weft::onnx {

/// A profiled session of our own, with one operator. Its profile goes nowhere: we run it only for
/// what that does to a thread pool's profiler. See thread_pool.h.
class TinySession {
 public:
  /// It uses the environment's pool, or else has its own, of one thread that only sleeps.
  explicit TinySession(bool shares_pool);
  TinySession(const TinySession&) = delete;
  TinySession& operator=(const TinySession&) = delete;
  ~TinySession();

  bool run() const;
  /// A forked child lacks the thread, and so can never release the session.
  bool is_inherited() const { return process_ != getpid(); }

 private:
  pid_t process_ = getpid();
  OrtEnv* environment_ = nullptr;
  OrtSession* session_ = nullptr;
};

}  // namespace weft::onnx
