#include "capture/programs/slot_reader.h"

#include <algorithm>
#include <utility>

#include "format/ring.h"

namespace weft {
namespace {

using namespace format;

/// In place of a number of words: the slot is full, and nothing more will come.
constexpr uint16_t kWholeSlot = UINT16_MAX;

/// Slots that wait take memory, so even a large buffer has few of them.
constexpr uint32_t kBacklogSlots = 16;

bool has_chunks(uint64_t state) { return phase_of(state) == kOpen || phase_of(state) == kFull; }

uint32_t lost_taken_by(const ChunkSplitter& splitter) {
  return static_cast<uint32_t>(std::min<uint64_t>(splitter.lost_taken(), UINT32_MAX));
}

}  // namespace

SlotReader::SlotReader(const Buffer& buffer, Mode mode) : buffer_(buffer), mode_(mode) {}

void SlotReader::skip(uint32_t index, size_t words, uint64_t lost, uint64_t now_ticks) {
  const uint64_t state = load<kAcquire>(buffer_.slot(index).state);
  if (!has_chunks(state) || words == 0) return;
  Word copy[kSlotWords];
  OpenSlot& slot = open_[index] = {.stamp = stamp_of(state)};
  slot.splitter.skip({copy, copy_slot(buffer_, index, slot.stamp, copy)}, words, lost, now_ticks);
  buffer_.slot(index).saved_words = buffer_.slot(index).staged_words =
      static_cast<uint16_t>(slot.splitter.words_taken());
  if (has_leases())
    buffer_.lease(index).saved_lost = buffer_.lease(index).staged_lost =
        lost_taken_by(slot.splitter);
}

void SlotReader::skip_everything(uint64_t now_ticks) {
  for (uint32_t index = 0; index < buffer_.slots_touched(); ++index)
    skip(index, kWholeSlot, UINT64_MAX, now_ticks);
}

void SlotReader::resume(uint32_t last_crc) {
  const bool written = load<kRelaxed>(buffer_.control().staged_crc) == last_crc;
  for (uint32_t index = 0; index < buffer_.slots_touched(); ++index) {
    const Slot& slot = buffer_.slot(index);
    if (!has_chunks(load<kAcquire>(slot.state))) continue;
    const Lease& lease = buffer_.lease(index);
    const uint32_t lost = !has_leases() ? 0 : written ? lease.staged_lost : lease.saved_lost;
    skip(index, written ? slot.staged_words : slot.saved_words, lost, 0);
  }
}

bool SlotReader::is_wanted(Take take, uint32_t index, uint64_t state) {
  if (take != Take::kShortLives)
    return take == Take::kFullSlots ? phase_of(state) == kFull : has_chunks(state);
  passed_over_.resize(taken_.size());
  if (phase_of(state) != kFull || passed_over_[index] == stamp_of(state)) return false;
  const Lease& lease = buffer_.lease(index);
  const auto& chunk = *reinterpret_cast<const ChunkHeader*>(buffer_.slot_words(index));
  const bool is_short = acquire_racing(lease.pid) != 0 && acquire_racing(chunk.sequence) == 0 &&
                        ((acquire_racing(chunk.flags) & kThreadEnded) != 0 || lease.has_lapsed());
  if (!is_short) passed_over_[index] = stamp_of(state);
  return is_short;
}

size_t SlotReader::take(Take take, uint64_t alive_ticks, const ChunkSplitter::Emit& emit,
                        const std::function<void()>& after_slot) {
  const uint64_t stamps = load<kAcquire>(buffer_.header().stamps);
  if (take != Take::kShortLives) stamps_seen_ = stamps;
  taken_.resize(std::max<size_t>(taken_.size(), buffer_.slots_touched()));
  std::vector<std::pair<uint64_t, uint32_t>> slots;
  for (uint32_t index = 0; index < taken_.size(); ++index) {
    const uint64_t state = load<kAcquire>(buffer_.slot(index).state);
    if (stamp_of(state) < stamps && stamp_of(state) != taken_[index] &&
        is_wanted(take, index, state)) {
      slots.emplace_back(stamp_of(state), index);
    }
  }
  std::ranges::sort(slots);

  for (const auto& [stamp, index] : slots) {
    const bool full = phase_of(load<kAcquire>(buffer_.slot(index).state)) == kFull;
    Word copy[kSlotWords];
    const size_t words = copy_slot(buffer_, index, stamp, copy);
    OpenSlot& slot = open_[index];
    if (slot.stamp != stamp) slot = {.stamp = stamp};
    slot.splitter.take({copy, words}, alive_ticks, take == Take::kAllSlotsForTheLastTime, emit);

    // A ring's chunks go to no file yet.
    if (mode_ != Mode::kRing) {
      uncommitted_.push_back(
          {index, full ? kWholeSlot : static_cast<uint16_t>(slot.splitter.words_taken()),
           lost_taken_by(slot.splitter),
           full && (mode_ == Mode::kStream || take == Take::kShortLives)});
    } else if (take == Take::kShortLives) {
      free_ring_slot(buffer_, index, stamp);
    }
    if (full) {
      taken_[index] = stamp;
      open_.erase(index);
    }
    after_slot();
  }
  return slots.size();
}

bool SlotReader::has_backlog(uint32_t capacity) const {
  // A thread that ends fills a slot without a new stamp.
  return load<kRelaxed>(buffer_.header().stamps) - stamps_seen_ >=
             std::min(capacity / 128, kBacklogSlots) ||
         slots_waiting(buffer_) >
             open_.size() + uncommitted_.size() + std::min(capacity / 2, kBacklogSlots);
}

bool SlotReader::holds_too_many(uint32_t capacity) const {
  return mode_ == Mode::kStream && !uncommitted_.empty() &&
         (uncommitted_.size() > std::min(capacity / 8, 4 * kBacklogSlots) ||
          slots_waiting(buffer_) + capacity / 8 >= capacity);
}

void SlotReader::stage(uint32_t crc) const {
  store<kOrdered>(buffer_.control().staged_crc, crc);
  for (const Progress& slot : uncommitted_) {
    buffer_.slot(slot.index).staged_words = slot.words;
    if (has_leases()) buffer_.lease(slot.index).staged_lost = slot.lost;
  }
}

void SlotReader::commit() {
  for (const auto [index, words, lost, frees_slot] : uncommitted_) {
    if (has_leases()) buffer_.lease(index).saved_lost = lost;
    buffer_.slot(index).saved_words = buffer_.slot(index).staged_words = words;
    if (frees_slot) release(index);
  }
  uncommitted_.clear();
}

void SlotReader::release(uint32_t index) const {
  buffer_.slot(index).saved_words = buffer_.slot(index).staged_words = 0;
  release_slot(buffer_, index);
}

void SlotReader::release_taken() {
  for (uint32_t index = 0; mode_ == Mode::kFill && index < taken_.size(); ++index) {
    if (load<kAcquire>(buffer_.slot(index).state) == slot_state(taken_[index], kFull))
      release(index);
  }
}

}  // namespace weft
