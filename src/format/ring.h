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
//
// Only the first `slots_in_use` go round. When none of them is free, a writer adds the next, up to
// `slot_limit`; a ring does so before it overwrites. So memory follows what waits to be read.
//
// A parked slot is claimed by nobody's thread. It keeps writers out of memory that is not reserved.
#pragma once

#include "format/buffer.h"

namespace weft::format {

enum SlotPhase : uint64_t { kFree, kClaimed, kOpen, kFull };

constexpr SlotPhase phase_of(uint64_t state) { return static_cast<SlotPhase>(state & 3); }
constexpr uint64_t stamp_of(uint64_t state) { return state >> 2; }
constexpr uint64_t slot_state(uint64_t stamp, SlotPhase phase) { return stamp << 2 | phase; }

constexpr uint32_t kNoSlot = UINT32_MAX;

constexpr uint64_t kParked = slot_state(UINT64_MAX >> 2, kClaimed);

/// Prepares zeroed memory.
inline void init_slots(const Buffer& buffer, uint32_t limit, uint32_t reserved) {
  buffer.header().stamps = 1;
  buffer.control().slot_limit = limit;
  buffer.control().slots_reserved = reserved;
}

/// Those that are open, or full and not yet released.
inline uint32_t slots_waiting(const Buffer& buffer) {
  const int64_t in_use = buffer.slots_in_use();
  const int64_t available = load<kRelaxed>(buffer.header().available);
  return static_cast<uint32_t>(available <= 0        ? in_use
                               : available >= in_use ? 0
                                                     : in_use - available);
}

/// For the writer. A reader knows the mode for itself.
inline bool is_ring(const Buffer& buffer) {
  return load<kRelaxed>(buffer.header().settings.mode) == Mode::kRing;
}

inline bool is_pinned(const Buffer& buffer, const Slot& slot) {
  const uint32_t serial = load<kRelaxed>(slot.pinned_for);
  return serial != 0 && serial - load<kAcquire>(buffer.control().requests_taken) - 1 < kRequests;
}

/// Keeps the newest eighth of a ring from being overwritten until request `serial` is taken, so
/// that the moment of a trigger waits for a recorder that is slow to come.
inline void pin_newest_slots(const Buffer& buffer, uint32_t serial) {
  const uint32_t reach = buffer.slots_in_use() / 8 + 1;
  const uint64_t cursor = load<kRelaxed>(buffer.header().cursor);
  for (uint32_t index = 0; index < buffer.slots_touched(); ++index) {
    Slot& slot = buffer.slot(index);
    const SlotPhase phase = phase_of(load<kAcquire>(slot.state));
    if (phase == kOpen || (phase == kFull && load<kRelaxed>(slot.sealed_at) + reach > cursor)) {
      store<kRelaxed>(slot.pinned_for, serial);
    }
  }
}

inline uint32_t claim_used_slot(const Buffer& buffer) {
  BufferHeader& header = buffer.header();
  const uint32_t count = buffer.slots_in_use();
  for (uint32_t tries = 0; tries < 2 * count && load<kRelaxed>(header.available) > 0; ++tries) {
    const uint64_t cursor = fetch_add(header.cursor, 1);
    const auto index = static_cast<uint32_t>(cursor % count);
    Slot& slot = buffer.slot(index);
    const uint64_t state = load<kAcquire>(slot.state);
    // A slow thread's slot may be sealed just ahead of the cursor, and holds recent events too.
    const bool overwrite = phase_of(state) == kFull && is_ring(buffer) &&
                           cursor - load<kRelaxed>(slot.sealed_at) >= count - count / 4 &&
                           !is_pinned(buffer, slot);
    if ((phase_of(state) != kFree && !overwrite) || !replace(slot.state, state, kClaimed)) continue;
    fence<kRelease>();  // whoever sees the new contents sees that the old stamp is gone
    fetch_add(header.available, -1);
    if (overwrite) buffer.tally(LossKind::kOverwritten).add(slot.end_ticks);
    return index;
  }
  return kNoSlot;
}

/// In a ring, one that the reader has freed.
inline uint32_t claim_freed_slot(const Buffer& buffer) {
  uint32_t& freed = buffer.control().slots_freed;
  const uint32_t count = load<kRelaxed>(freed);
  if (count == 0 || !replace(freed, count, count - 1)) return kNoSlot;
  for (uint32_t index = 0; index < buffer.slots_in_use(); ++index) {
    uint64_t& state = buffer.slot(index).state;
    if (load<kRelaxed>(state) != kFree || !replace(state, kFree, kClaimed)) continue;
    fetch_add(buffer.header().available, -1);
    return index;
  }
  return kNoSlot;
}

template <typename GiveMemory>
uint32_t claim_new_slot(const Buffer& buffer, GiveMemory give_memory) {
  BufferHeader& header = buffer.header();
  for (uint32_t index = 0; (index = buffer.slots_in_use()) < buffer.slot_limit();) {
    if (index >= buffer.slots_reserved() && !give_memory(index)) break;
    raise_to(buffer.control().slots_touched, index + 1);
    // A thread may still have it from an earlier capture.
    const SlotPhase phase = phase_of(load<kAcquire>(buffer.slot(index).state));
    if (!replace(header.slots_in_use, index, index + 1)) continue;
    fetch_add(header.cursor, 1);
    if (phase == kFree && replace(buffer.slot(index).state, kFree, kClaimed)) return index;
    if (phase == kFree || (phase == kFull && is_ring(buffer))) fetch_add(header.available, 1);
  }
  return kNoSlot;
}

/// `give_memory` gets the index of a slot that has none, and returns whether it now has.
template <typename GiveMemory>
uint32_t claim_slot(const Buffer& buffer, GiveMemory give_memory) {
  const bool ring = is_ring(buffer);
  uint32_t index = ring ? claim_freed_slot(buffer) : claim_used_slot(buffer);
  if (index == kNoSlot) index = claim_new_slot(buffer, give_memory);
  return index == kNoSlot && ring ? claim_used_slot(buffer) : index;
}

inline void count_as_available(const Buffer& buffer, uint32_t index) {
  if (index < buffer.slots_in_use()) fetch_add(buffer.header().available, 1);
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
  if (is_ring(buffer)) count_as_available(buffer, index);
}

/// For an open slot whose writer is gone, and was last seen at `alive_ticks`.
inline void seal_abandoned_slot(const Buffer& buffer, uint32_t index, uint64_t alive_ticks) {
  Word* words = buffer.slot_words(index);
  for (size_t at = 0; at + kChunkHeaderWords <= kSlotWords;) {
    auto& chunk = *reinterpret_cast<ChunkHeader*>(words + at);
    const uint32_t length = load<kRelaxed>(chunk.words);
    at += kChunkHeaderWords;
    if (length > kSlotWords - at) break;
    if ((chunk.flags & kSealed) == 0) {
      raise_to(alive_ticks, last_ticks_of(chunk.begin_ticks, words + at, length));
      raise_to(alive_ticks, chunk.lost_end_ticks);
      chunk.end_ticks = alive_ticks;
      store<kRelease>(chunk.flags, chunk.flags | kSealed);
    }
    if ((chunk.flags & kFollowed) == 0) break;
    at += length;
  }
  seal_slot(buffer, index, alive_ticks);
}

/// The reader has done with a full slot, in any mode but ring.
inline void release_slot(const Buffer& buffer, uint32_t index) {
  store<kRelease>(buffer.slot(index).state, kFree);
  count_as_available(buffer, index);
}

/// The same in a ring, where a writer may have claimed it first.
inline void free_ring_slot(const Buffer& buffer, uint32_t index, uint64_t stamp) {
  if (replace(buffer.slot(index).state, slot_state(stamp, kFull), kFree))
    fetch_add(buffer.control().slots_freed, 1);
}

/// False if a thread has the slot.
inline bool park_slot(const Buffer& buffer, uint32_t index) {
  uint64_t& state = buffer.slot(index).state;
  const uint64_t seen = load<kAcquire>(state);
  return seen == kParked ||
         ((phase_of(seen) == kFree || phase_of(seen) == kFull) && replace(state, seen, kParked));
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
