#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "adapters/onnx/run.h"

namespace weft::onnx {

/// Why a run has no operators.
enum class Gap : uint8_t {
  kOverBudget,
  kTooManyOperators,
  kUncountable,
  kParallelExecutor,
  kOldModule,
  kSharedPool,
  kPoolBusy,
  kRunLimit,
  kProfileEnded,
  kOwnRunProfile,
  kUnknownOptions,
  kSandboxed,
  kNoProfile,
  kUnreadable
};

/// Tells the trace what it does not show of one session's operators. Each reason is logged once.
class Caveats {
 public:
  explicit Caveats(std::string stream) : stream_(std::move(stream)) {}

  const char* stream() const { return stream_.c_str(); }

  /// Marks the run as a loss.
  void note_gap(const Run& run, Gap gap);
  /// Says so if that provider only launches its operators.
  void note_provider(std::string_view provider);

 private:
  std::string stream_;
  std::atomic<uint32_t> told_gaps_ = 0;
  std::atomic<uint32_t> told_providers_ = 0;
};

}  // namespace weft::onnx
