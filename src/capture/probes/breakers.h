// Cuts off probes that fire too often while the recorder cannot act.
//
// A real-time thread that a probe slows may leave the recorder no CPU. So a thread of the highest
// priority stands in for it. That sleeps while the recorder is on time, and shares no lock with it.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <thread>

#include "base/file.h"
#include "base/units.h"

namespace weft::probes {

/// Each breaker holds the descriptor that keeps some probes in place.
class Breakers {
 public:
  static constexpr uint32_t kCount = 512;
  /// By breaker.
  using HitCounts = std::array<uint32_t, kCount>;

  /// Throws an Error.
  Breakers();
  ~Breakers();

  /// A BPF map with one HitCounts, which the probes add to.
  const File& hit_counts() const { return hit_counts_; }
  /// The recorder has read all hits, and will soon do so again.
  void note_recorder_on_time() const;

  /// One that `hold` may be given. There must be one.
  uint32_t find_free() const;
  void hold(uint32_t breaker, int descriptor);
  std::optional<Timestamp> cut_time(uint32_t breaker) const;
  /// Closes its descriptor, which blocks. On any thread.
  void free(uint32_t breaker);

 private:
  static constexpr int kFree = -1;
  static constexpr int kCut = -2;

  struct Breaker {
    std::atomic<int> descriptor = kFree;
    std::atomic<int64_t> cut_ns = 0;
  };

  void set_alarm(Duration delay) const;
  void stand_in();
  void cut(Breaker& breaker);

  File hit_counts_;
  File alarm_;
  std::array<Breaker, kCount> breakers_;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace weft::probes
