// The memory that a device's firmware shares with the host. src/firmware/weft_firmware.c writes it,
// and has the same layouts in C.
//
//   RegionHeader | for each core: CoreStatus, CoreOrders, wanted gates, gates, catalogue, slots
//
// Each part is of whole lines. The host writes only the orders and the wanted gates. The firmware
// can write anything here, at any time: a reader checks what it copies.
#pragma once

#include "format/chunk.h"

namespace weft::format {

constexpr uint64_t kRegionMagic = 0x5645445446455789;  // "\x89WEFTDEV"
constexpr uint32_t kRegionVersion = 1;
constexpr uint64_t kLineBytes = 128;
constexpr uint32_t kMaxCores = 1024;

struct RegionHeader {
  uint64_t magic;
  uint32_t check;  // of all that follows, in every version
  uint32_t version;
  uint32_t boot;  // counts resets, while the memory lasts
  uint32_t cores;
  uint32_t core_bytes;
  uint32_t timer_bits;  // the cores widen it to 64
  uint64_t ticks_per_second;
  char name[32];
  char firmware[56];

  uint64_t offset_of(uint32_t core) const { return kLineBytes + uint64_t{core} * core_bytes; }
  uint64_t bytes() const { return offset_of(cores); }
};

/// Chunks count on from one session to the next, modulo 2^32. The newest is open.
struct RingState {
  uint32_t first;  // of the session
  uint32_t lap;    // one that has been in slot 0
  uint32_t next;
  uint32_t slots;

  /// Of the session, and still there.
  uint32_t oldest() const { return next - first < slots ? first : next - slots; }
  uint32_t slot_of(uint32_t sequence) const {
    const int64_t count = slots;
    return static_cast<uint32_t>((static_cast<int32_t>(sequence - lap) % count + count) % count);
  }
};

enum class CoreRole : uint32_t { kManager, kCompute };

struct CoreStatus {
  uint32_t key;  // of the catalogue, and of the fields from `role` to `name`; odd
  uint32_t boot;
  CoreRole role;
  uint32_t gate_count;
  uint32_t catalogue_words;
  uint32_t slot_words;
  uint32_t live_slots;  // they come before the trace's
  uint32_t most_slots;
  char name[16];
  // The heartbeat. The core read its timer after it saw the ping that it echoes.
  uint32_t beats;  // odd while `boot` and the next two change
  uint32_t echo;
  uint64_t ticks;
  uint32_t serial;  // of the orders that it has taken
  uint32_t session;
  RingState trace;
  RingState live;  // of the logs that are for a follower; always overwritten
  uint32_t too_deep;
};

struct CoreOrders {
  uint32_t key;      // the core's; with any other, it keeps its newest events by default
  uint32_t serial;   // written last: the core looks at the rest when this changes
  uint32_t session;  // a new one empties the ring; 0 is the default's
  uint32_t overwrite;
  uint32_t slots;
  uint32_t released;  // how many chunks of the session may be overwritten all the same
  uint32_t ping;

  // For whoever rescues the session from a killed recorder.
  uint32_t source;
  /// The chunks of the session that are in the file; above 32 bits, words of the next.
  uint64_t saved;
  /// The same, once the block with that checksum is there too.
  uint64_t staged;
  uint32_t staged_crc;
  uint32_t reserved;
};

static_assert(sizeof(RegionHeader) == kLineBytes && sizeof(CoreStatus) == 112 &&
              sizeof(CoreOrders) == 56);

/// Gate 0 is for tasks and whatever is always on, the next three for the kinds of stall, and the
/// rest for the catalogue's sites. A gate is twice the lowest level that is recorded, at which an
/// event has level 1; plus kLiveGate for a log that goes to the live ring.
constexpr uint32_t kFirstSiteGate = 4;
constexpr uint8_t kLiveGate = 1;
constexpr uint8_t kClosedGate = 254;
constexpr uint8_t gate_from(int level) { return static_cast<uint8_t>(2 * level); }

/// In a catalogue, the `ticks` of a kEventName has the site's RecordType, and above its 8 bits
/// this.
enum class SiteState : uint8_t { kOn, kOff, kAlways, kNever };
/// There too: the core's `long` has 32 bits.
constexpr uint32_t kNarrowLong = 1 << 16;

constexpr uint64_t whole_lines(uint64_t bytes) {
  return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes;
}

/// Goes through 32 bits at a time. A checksum starts from 1.
inline uint32_t add_to_checksum(uint32_t sum, const void* bytes, size_t size) {
  for (size_t at = 0; at + sizeof sum <= size; at += sizeof sum) {
    uint32_t part = 0;
    __builtin_memcpy(&part, static_cast<const char*>(bytes) + at, sizeof part);
    sum = ((sum << 5 | sum >> 27) ^ part) * 0x01000193;
  }
  return sum;
}

}  // namespace weft::format
