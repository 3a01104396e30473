#include "analysis/explain/pieces.h"

namespace weft::explain {

uint32_t Tally::add(const Step& step) {
  const Activity& activity = step.activity;
  const Piece piece{blame_of(index_, activity),
                    activity.is_own,
                    index_.role_of(activity.thread),
                    activity.slice ? index_.trace.slices[activity.slice].name : StringId(),
                    activity.holds_lock(),
                    activity.suspension};
  Position& position = positions_[piece];
  if (position.round != round_) {
    position = {round_, static_cast<uint32_t>(entries_.size())};
    entries_.push_back({piece, step.dur, step, step.ts, step.ts + step.dur});
    return position.entry;
  }
  Entry& entry = entries_[position.entry];
  entry.total += step.dur;
  entry.ts = std::min(entry.ts, step.ts);
  entry.end = std::max(entry.end, step.ts + step.dur);
  if (step.dur > entry.longest.dur) entry.longest = step;
  return position.entry;
}

Duration Tally::total_of(const Piece& piece) const {
  const auto found = positions_.find(piece);
  const bool is_there = found != positions_.end() && found->second.round == round_;
  return is_there ? entries_[found->second.entry].total : 0;
}

}  // namespace weft::explain
