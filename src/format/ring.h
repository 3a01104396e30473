// How slots pass between writers and the reader. Nobody ever waits.
//
//            claim            publish          seal            release (stream mode)
//   kFree ---------> kClaimed -------> kOpen --------> kFull -----------------------> kFree
//                        ^                               |
//                        +------- claim (ring mode) -----+
//
// An open slot belongs to one thread, however long that is idle. The thread publishes each record
// by a release store to its chunk's `words`, so a record survives the process from then on.
//
// Publishing gives a slot a new stamp, from a counter. A thread seals its old slot before it
// publishes the next, so a reader that goes through the stamps below a value that it read
// beforehand meets each thread's chunks in order. In ring mode a slot can be claimed while it is
// being copied: the reader compares the stamp before and after, as with a seqlock.
#pragma once

#include "format/buffer.h"

namespace weft::format {

enum SlotPhase : uint64_t { kFree, kClaimed, kOpen, kFull };

constexpr SlotPhase phase_of(uint64_t state) { return static_cast<SlotPhase>(state & 3); }
constexpr uint64_t stamp_of(uint64_t state) { return state >> 2; }
constexpr uint64_t slot_state(uint64_t stamp, SlotPhase phase) { return stamp << 2 | phase; }

constexpr uint32_t kNoSlot = UINT32_MAX;

/// Prepares zeroed memory.
inline void init_slots(const Buffer& buffer) {
  buffer.header().stamps = 1;
  buffer.header().available = buffer.slot_count();
}

inline uint32_t claim_slot(const Buffer& buffer) {
  BufferHeader& header = buffer.header();
  const uint32_t count = buffer.slot_count();
  for (uint32_t tries = 0; tries < 2 * count && load<kRelaxed>(header.available) > 0; ++tries) {
    const uint64_t cursor = fetch_add(header.cursor, 1);
    const auto index = static_cast<uint32_t>(cursor % count);
    Slot& slot = buffer.slot(index);
    const uint64_t state = load<kAcquire>(slot.state);
    // A slow thread's slot may be sealed just ahead of the cursor, and holds recent events too.
    const bool overwrite = phase_of(state) == kFull && buffer.mode() == Mode::kRing &&
                           cursor - load<kRelaxed>(slot.sealed_at) >= count - count / 4;
    if ((phase_of(state) != kFree && !overwrite) || !replace(slot.state, state, kClaimed)) continue;
    fence<kRelease>();  // whoever sees the new contents sees that the old stamp is gone
    fetch_add(header.available, -1);
    if (overwrite) buffer.tally(LossKind::kOverwritten).add(slot.end_ticks);
    return index;
  }
  return kNoSlot;
}

/// Once the slot holds a chunk header.
inline void publish_slot(const Buffer& buffer, uint32_t index) {
  store<kRelease>(buffer.slot(index).state,
                  slot_state(fetch_add(buffer.header().stamps, 1), kOpen));
}

inline void seal_slot(const Buffer& buffer, uint32_t index, uint64_t ticks) {
  Slot& slot = buffer.slot(index);
  store<kRelaxed>(slot.sealed_at, load<kRelaxed>(buffer.header().cursor));
  slot.end_ticks = ticks;
  store<kRelease>(slot.state, slot_state(stamp_of(load<kRelaxed>(slot.state)), kFull));
  if (buffer.mode() == Mode::kRing) fetch_add(buffer.header().available, 1);
}

/// The reader has copied a full slot, in stream mode.
inline void release_slot(const Buffer& buffer, uint32_t index) {
  store<kRelease>(buffer.slot(index).state, kFree);
  fetch_add(buffer.header().available, 1);
}

/// Races with a writer by design; the stamp tells afterwards whether the copy is good.
[[gnu::no_sanitize_thread]] inline void copy_racing(const Word* from, size_t words, Word* to) {
  const volatile Word* source = from;
  for (size_t i = 0; i < words; ++i) to[i] = source[i];
}

/// The same for the words that order the copy.
template <typename T>
[[gnu::no_sanitize_thread]] T acquire_racing(const T& place) {
  return __atomic_load_n(&place, kAcquire);
}

/// Copies the published chunks of a slot to `copy`, which has room for kSlotWords, and returns the
/// number of words. The chunks lie within that number. Zero if the slot no longer has `stamp`.
inline size_t copy_slot(const Buffer& buffer, uint32_t index, uint64_t stamp, Word* copy) {
  const Word* words = buffer.slot_words(index);
  size_t used = 0;
  for (bool more = true; more && used + kChunkHeaderWords <= kSlotWords;) {
    // Each of these vouches for what was written before it, so they are read first.
    const auto& shared = *reinterpret_cast<const ChunkHeader*>(words + used);
    const uint16_t flags = acquire_racing(shared.flags);
    const uint64_t lost = acquire_racing(shared.lost);
    const uint32_t length = acquire_racing(shared.words);
    if (length > kSlotWords - kChunkHeaderWords - used) break;
    copy_racing(words + used, kChunkHeaderWords + length, copy + used);

    ChunkHeader header;
    __builtin_memcpy(&header, copy + used, sizeof header);
    header.words = length;
    header.header_words = kChunkHeaderWords;
    header.flags = flags & ~kFollowed;
    header.lost = lost;
    __builtin_memcpy(copy + used, &header, sizeof header);
    used += kChunkHeaderWords + length;
    more = (flags & kFollowed) != 0;
  }
  fence<kAcquire>();
  return stamp_of(load<kRelaxed>(buffer.slot(index).state)) == stamp ? used : 0;
}

}  // namespace weft::format
