#include "export/lanes.h"

namespace weft {

RowId Lanes::add_row() {
  const RowId row(rows_.size());
  rows_.push_back({.first = LaneId(lanes_.size())});
  add_lane(row);
  return row;
}

bool Lanes::encloses(LaneId lane, Timestamp end) const {
  const std::vector<Timestamp>& open = lanes_[lane.index()].open_until;
  return !open.empty() && open.back() >= end && open.size() < kMaxDepth;
}

LaneId Lanes::choose(RowId row, Timestamp end, LaneId within) {
  if (within && encloses(within, end)) return within;
  for (auto& candidates = rows_[row.index()].candidates; !candidates.empty(); candidates.pop()) {
    Lane& lane = lanes_[candidates.top().index()];
    if (lane.open_until.empty()) return candidates.top();
    lane.is_candidate = false;
  }
  return add_lane(row);
}

void Lanes::open(LaneId lane, Timestamp end) {
  lanes_[lane.index()].open_until.push_back(end);
  if (nested_ends_.empty() || End{end, lane} <= nested_ends_.back()) {
    nested_ends_.push_back({end, lane});
  } else {
    other_ends_.push({end, lane});
  }
}

std::optional<Lanes::End> Lanes::close_next(Timestamp ts) {
  if (nested_ends_.empty() && other_ends_.empty()) return std::nullopt;
  const bool is_nested =
      other_ends_.empty() || (!nested_ends_.empty() && nested_ends_.back() < other_ends_.top());
  const End end = is_nested ? nested_ends_.back() : other_ends_.top();
  if (end.ts > ts) return std::nullopt;
  is_nested ? nested_ends_.pop_back() : other_ends_.pop();
  Lane& lane = lanes_[end.lane.index()];
  lane.open_until.pop_back();
  if (lane.open_until.empty() && !lane.is_candidate) {
    lane.is_candidate = true;
    rows_[lane.row.index()].candidates.push(end.lane);
  }
  return end;
}

LaneId Lanes::add_lane(RowId row) {
  const LaneId lane(lanes_.size());
  lanes_.push_back({.row = row});
  rows_[row.index()].candidates.push(lane);
  return lane;
}

}  // namespace weft
