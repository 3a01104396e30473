#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/hash_map.h"
#include "base/units.h"

namespace weft::probes {

/// Allows a rate of hits, and a burst beyond it, among all who share it.
class HitBudget {
 public:
  HitBudget(double hits_per_second, double burst)
      : rate_(hits_per_second / kSecond), burst_(burst) {}

  /// A hit takes 3 to 10 microseconds, so this is at most a tenth of a CPU.
  static HitBudget of_all_probes() { return {10'000, 10'000}; }

  struct Excess {
    /// With the most hits since the budget was last unused.
    uint32_t owner;
    uint64_t hits_per_second;
  };

  /// If the budget is spent, one owner must stop, and its share is given back.
  std::optional<Excess> add(uint32_t owner, Timestamp time, uint32_t count = 1) {
    debt_ -= static_cast<double>(time - std::exchange(last_, time)) * rate_;
    if (debt_ <= 0) {
      debt_ = 0;
      total_ = 0;
      since_ = time;
      hits_.clear();
    }
    hits_[owner] += count;
    total_ += count;
    debt_ += count;
    if (debt_ <= burst_) return std::nullopt;
    const auto [busiest, hits] =
        *std::ranges::max_element(hits_, {}, [](const auto& entry) { return entry.second; });
    debt_ -= debt_ * hits / total_;
    total_ -= hits;
    hits_.erase(busiest);
    return Excess{busiest,
                  static_cast<uint64_t>(hits * kSecond / static_cast<double>(time - since_ + 1))};
  }

 private:
  double rate_;
  double burst_;
  double debt_ = 0;
  double total_ = 0;
  Timestamp last_;
  Timestamp since_;
  HashMap<uint32_t, double> hits_;
};

}  // namespace weft::probes
