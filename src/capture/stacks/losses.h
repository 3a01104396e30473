#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/units.h"

namespace weft::stacks {

/// Counts the samples that found no room in a CPU's ring. The kernel gives their number only with
/// the ring's next record, and there may be none. The time that the ring was full then limits it.
class Losses {
 public:
  Losses(size_t rings, Duration period) : rings_(rings), period_(period) {}

  void note_record(size_t ring, Timestamp time) { rings_[ring].last_record = time; }
  /// The ring had no room at `time`, and has been read up to then.
  void note_full(size_t ring, Timestamp time) {
    const Duration blind = std::max<Duration>(time - rings_[ring].last_record, 0);
    rings_[ring].untold += static_cast<uint64_t>(blind / period_) + 1;
  }
  void note_kernels_count(size_t ring, uint64_t samples) {
    lost_ += samples - std::min(samples, std::exchange(rings_[ring].assumed, 0));
    rings_[ring].untold = 0;
  }
  void add_one() { ++lost_; }

  /// Stops waiting for the kernel's counts, since a file is about to be complete.
  void assume_the_most() {
    for (Ring& ring : rings_) {
      lost_ += ring.untold;
      ring.assumed += std::exchange(ring.untold, 0);
    }
  }
  uint64_t take() { return std::exchange(lost_, 0); }

 private:
  struct Ring {
    Timestamp last_record;
    /// The most that can be lost: not yet counted, and counted ahead of the kernel's number.
    uint64_t untold = 0;
    uint64_t assumed = 0;
  };

  std::vector<Ring> rings_;
  Duration period_;
  uint64_t lost_ = 0;
};

}  // namespace weft::stacks
