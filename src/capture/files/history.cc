#include "capture/files/history.h"

#include <algorithm>

#include "format/chunk.h"

namespace weft {
namespace {

/// Clocks are synced every second, and a stretch needs a sync before it.
constexpr Duration kNoteReach = 2 * kSecond;
/// A block's times are estimates.
constexpr Duration kChunkReach = kMillisecond;

uint64_t cost_of(const History::Entry& entry) { return sizeof entry + entry.block.payload.size(); }

}  // namespace

void History::add(Entry entry) {
  bytes_ += cost_of(entry);
  ++blocks_by_source_[entry.block.header.source];
  entries_.push_back(std::move(entry));
}

void History::trim(std::optional<Timestamp> needed_from) {
  for (; bytes_ > capacity_bytes_; entries_.pop_front()) {
    const Entry& oldest = entries_.front();
    if (needed_from && oldest.end >= *needed_from && bytes_ <= 2 * capacity_bytes_) return;
    bytes_ -= cost_of(oldest);
    const uint32_t source = oldest.block.header.source;
    if (--blocks_by_source_[source] == 0) blocks_by_source_.erase(source);
    if (oldest.block.has_chunks()) {
      forgotten_until_ = std::max(oldest.end, forgotten_until_.value_or(oldest.end));
    }
  }
}

void History::clear() { *this = History(capacity_bytes_); }

void History::for_each(Timestamp from, Timestamp to,
                       const std::function<void(const EncodedBlock&)>& visit) const {
  for (const auto& [block, begin, end] : entries_) {
    const bool backdated = (block.header.flags & format::kBackdated) != 0;
    if (block.has_chunks() ? end + kChunkReach >= from && (backdated || begin - kChunkReach <= to)
                           : end + kNoteReach >= from) {
      visit(block);
    }
  }
}

}  // namespace weft
