#pragma once

#include <cstdint>
#include <string_view>

#include "import/perfetto/proto.h"

namespace weft::pftrace {

/// The outer fields of a TracePacket, which may come in any order. Rare ones are read from `bytes`
/// when needed, which keeps this small enough to clear quickly.
struct Packet {
  static constexpr uint32_t kStateCleared = 1;
  static constexpr uint32_t kNeedsState = 2;

  WireField payload;
  std::string_view bytes;
  uint64_t timestamp = 0;
  uint32_t clock_id = 0;
  uint32_t sequence = 0;
  uint32_t machine = 0;
  uint32_t flags = 0;
  bool has_timestamp = false;
  bool has_interned = false;
  bool has_defaults = false;
  bool follows_loss = false;
  bool is_first = false;

  /// False if the bytes are no message.
  [[gnu::always_inline]] bool parse(std::string_view message) {
    namespace packet = proto::packet;
    *this = {.bytes = message};
    WireField field;
    for (WireCursor cursor(message); !cursor.at_end();) {
      if (!cursor.read_field(field)) return false;
      switch (field.tag) {
        case packet::kTimestamp:
          timestamp = field.value;
          has_timestamp = true;
          break;
        case packet::kTrackEvent: payload = field; break;
        case packet::kSequenceId: sequence = field.uint32(); break;
        case packet::kSequenceFlags: flags |= field.uint32(); break;
        case packet::kInternedData: has_interned = true; break;
        case packet::kDefaults: has_defaults = true; break;
        case packet::kClockId: clock_id = field.uint32(); break;
        case packet::kMachineId: machine = field.uint32(); break;
        case packet::kStateCleared: flags |= field.value != 0 ? kStateCleared : 0; break;
        case packet::kPreviousDropped: follows_loss = field.value != 0; break;
        case packet::kFirstOnSequence: is_first = field.value != 0; break;
        default:
          if (is_sized(field.tag) && payload.tag == 0) payload = field;
      }
    }
    return true;
  }
};

}  // namespace weft::pftrace
