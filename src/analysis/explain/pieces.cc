#include "analysis/explain/pieces.h"

namespace weft::explain {

void Tally::clear() {
  for (const Entry& entry : entries_) positions_[entry.piece.index()] = 0;
  entries_.clear();
}

uint32_t Tally::add(PieceId piece, const Step& step) {
  if (piece.index() >= positions_.size()) positions_.resize(piece.index() + 1);
  uint32_t& position = positions_[piece.index()];
  if (position == 0) {
    entries_.push_back({piece, step.dur, step, step.ts, step.ts + step.dur});
    position = static_cast<uint32_t>(entries_.size());
    return position - 1;
  }
  Entry& entry = entries_[position - 1];
  entry.total += step.dur;
  entry.ts = std::min(entry.ts, step.ts);
  entry.end = std::max(entry.end, step.ts + step.dur);
  if (step.dur > entry.longest.dur) entry.longest = step;
  return position - 1;
}

Duration Tally::total_of(PieceId piece) const {
  const uint32_t position = piece.index() < positions_.size() ? positions_[piece.index()] : 0;
  return position == 0 ? 0 : entries_[position - 1].total;
}

PieceId Pieces::piece_of(const Activity& activity) {
  const Key key{explain::blame_of(index_, activity), activity.is_own,
                index_.role_of(activity.thread),
                activity.slice ? index_.trace.slices[activity.slice].name : StringId()};
  PieceId& recent = recent_[Hash()(key) % kRecent];
  if (recent && keys_[recent.index()] == key) return recent;
  const auto [entry, is_new] = ids_.try_emplace(key, keys_.size());
  if (is_new) keys_.push_back(key);
  return recent = entry->second;
}

}  // namespace weft::explain
