// The kernel gives a pid or tid to another once its holder has died. So a number names a row only
// together with a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/values.h"

namespace weft {

/// As far as it is known.
struct Lifetime {
  Timestamp from = kMinTimestamp;
  Timestamp to = kMaxTimestamp;

  bool overlaps(const Lifetime& other) const { return from <= other.to && other.from <= to; }
};

/// The processes, or threads, that have held each number.
template <typename Row>
class Lives {
 public:
  struct Life : Lifetime {
    Id<Row> row;
  };

  void add(int64_t number, Id<Row> row, Lifetime lifetime) {
    std::vector<Life>& lives = lives_[number];
    lives.insert(std::ranges::upper_bound(lives, lifetime.from, {}, &Life::from), {lifetime, row});
  }

  /// Of those that `accept`s, the one that began nearest to `near`; null if there is none. Only
  /// the nearest few are tried, so that time stays linear where a file gives all rows one number.
  template <typename Accept>
  Life* find(int64_t number, Timestamp near, Accept accept) {
    const auto known = lives_.find(number);
    if (known == lives_.end()) return nullptr;
    std::vector<Life>& lives = known->second;
    auto later = std::ranges::lower_bound(lives, near, {}, &Life::from);
    auto earlier = std::make_reverse_iterator(later);
    for (size_t tries = std::min<size_t>(lives.size(), 64); tries > 0; --tries) {
      const bool goes_back = later == lives.end() ||
                             (earlier != lives.rend() && near - earlier->from < later->from - near);
      Life& life = goes_back ? *earlier++ : *later++;
      if (accept(life)) return &life;
    }
    return nullptr;
  }

  /// The one that began last.
  Life* latest(int64_t number) {
    const auto known = lives_.find(number);
    return known == lives_.end() ? nullptr : &known->second.back();
  }

 private:
  /// Each in order of `from`.
  std::unordered_map<int64_t, std::vector<Life>> lives_;
};

}  // namespace weft
