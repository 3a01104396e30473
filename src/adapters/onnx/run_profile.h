#pragma once

#include <optional>

#include "adapters/onnx/calls.h"
#include "adapters/onnx/profile_folder.h"
#include "adapters/onnx/sessions.h"

namespace weft::onnx {

/// The profile of a single run, which the runtime has from 1.25 on. It is written as the run ends,
/// so nothing piles up, and nothing is held back.
class RunProfile {
 public:
  /// Switches it on, if the run wants operators and the budget allows. There is none if the
  /// session has a profile.
  RunProfile(const Run& run, RunCall& call, Session& session);

  bool is_profiled() const { return is_profiled_; }

  /// Records the operators, or that they are missing.
  void finish(const Run& run);

 private:
  /// While the pool's profiler is off, the other runs under way have a say too.
  void enter_pool(ThreadPool& pool, bool is_wanted);
  std::optional<Gap> start();
  std::optional<Gap> record(const Run& whole_call);

  Session& session_;
  RunCall& call_;
  std::optional<ProfileFolder> folder_;
  std::optional<Gap> gap_;
  bool is_profiled_ = false;
  bool is_in_pool_ = false;
  int64_t start_took_ns_ = 0;
};

}  // namespace weft::onnx
