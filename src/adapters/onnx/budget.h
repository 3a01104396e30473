#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "adapters/onnx/caveats.h"
#include "adapters/onnx/thread_pool.h"

namespace weft::onnx {

/// As how many operators of a session with one thread these count in a profile.
uint64_t weigh(uint64_t operators, const Settings& settings);

/// Why no run of a session may be profiled, if that is so. `operators` is per run and weighed, if
/// known.
std::optional<Gap> obstacle_to_profiles(std::optional<uint64_t> operators, const Settings& settings,
                                        const ThreadPool* pool);

/// Chooses which runs of a session are profiled: as many as a small share of its time pays for.
/// Threads may use it at once. It has no lock, so a race can only shift a choice by a run.
class Budget {
 public:
  Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  /// Pays for the profile of a run that begins now, or tells why it gets none.
  std::optional<Gap> admit();
  /// What such a profile turned out to hold, and to add to its run.
  void note_cost(size_t operators, int64_t cost_ns);
  /// After every run.
  void note_run(const Run& run);

 private:
  void earn(int64_t time_ns);

  std::atomic<uint64_t> runs_ = 0;
  std::atomic<int64_t> credit_ns_;
  std::atomic<int64_t> price_ns_;
  std::atomic<int64_t> last_cost_ns_;
  std::atomic<int64_t> earned_until_ns_ = now_ns();
  std::atomic<bool> is_too_large_ = false;
};

}  // namespace weft::onnx
