#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "base/units.h"
#include "trace/values.h"

namespace weft {

/// What the user sees as one track.
using RowId = Id<struct RowTag>;
/// One track of Perfetto's, which is a stack. Ids count up from 0 across all rows.
using LaneId = Id<struct LaneTag>;

/// Spreads each row's intervals over lanes, so that those on one lane nest. Perfetto would give
/// two that only overlap each other's ends, without a word. Intervals come in order of their
/// starts, and each costs O(log n).
class Lanes {
 public:
  /// Perfetto drops slices that are deeper than 512, and its older versions those past 255.
  static constexpr size_t kMaxDepth = 250;

  struct End {
    Timestamp ts;
    LaneId lane;
    auto operator<=>(const End&) const = default;
  };

  RowId add_row();
  LaneId first_lane(RowId row) const { return rows_[row.index()].first; }
  size_t size() const { return lanes_.size(); }

  /// Whether what is open on the lane lasts until `end`.
  bool encloses(LaneId lane, Timestamp end) const;
  /// `within`, a lane of `row` or none, if it encloses the interval. Otherwise the
  /// row's first idle lane, which may be new. Close what has ended by the interval's start before.
  LaneId choose(RowId row, Timestamp end, LaneId within);
  void open(LaneId lane, Timestamp end);
  /// Closes the interval that ends first, unless that is after `ts`.
  std::optional<End> close_next(Timestamp ts);

 private:
  template <typename Value>
  using MinHeap = std::priority_queue<Value, std::vector<Value>, std::greater<>>;

  struct Row {
    LaneId first;
    MinHeap<LaneId> candidates;  // every idle lane, and some that have become busy
  };
  struct Lane {
    RowId row;
    bool is_candidate = true;
    std::vector<Timestamp> open_until;  // outermost first
  };

  LaneId add_lane(RowId row);

  std::vector<Row> rows_;
  std::vector<Lane> lanes_;
  /// Most intervals end before all that are open. Those are on a stack, which is cheaper.
  std::vector<End> nested_ends_;
  MinHeap<End> other_ends_;
};

}  // namespace weft
