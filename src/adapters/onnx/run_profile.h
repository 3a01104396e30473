#pragma once

#include <optional>

#include "adapters/onnx/budget.h"
#include "adapters/onnx/caveats.h"
#include "adapters/onnx/profile_folder.h"
#include "adapters/onnx/run_options.h"

namespace weft::onnx {

/// The profile of a single run, which the runtime has from 1.25 on. It is written as the run ends,
/// so nothing piles up, and nothing is held back.
class RunProfile {
 public:
  /// Switches it on, if the run wants operators and the budget allows. There is none if the
  /// session has a profile.
  RunProfile(const Run& run, const OrtRunOptions* programs, Budget* budget, Caveats& caveats);

  const OrtRunOptions* options() const { return options_.get(); }

  /// Records the operators, or that they are missing.
  void finish(const Run& run);

 private:
  std::optional<Gap> start();
  std::optional<Gap> record(const Run& run);

  Budget* budget_;
  Caveats& caveats_;
  std::optional<ProfileFolder> folder_;
  OptionsOfRun options_;
  std::optional<Gap> gap_;
  int64_t start_took_ns_ = 0;
};

}  // namespace weft::onnx
