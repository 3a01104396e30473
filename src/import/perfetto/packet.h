#pragma once

#include <cstdint>
#include <string_view>

#include "import/perfetto/proto.h"

namespace weft::pftrace {

/// The outer fields of a TracePacket, which may come in any order. Rare ones are read from `bytes`
/// when needed, which keeps this small enough to clear quickly.
struct Packet {
  static constexpr uint8_t kStateCleared = 1;
  static constexpr uint8_t kNeedsState = 2;

  WireField payload;
  std::string_view bytes;
  uint64_t place = 0;
  uint64_t timestamp = 0;
  uint32_t clock_id = 0;
  uint32_t sequence = 0;
  uint32_t machine = 0;
  /// The position of its track event or bundle among those of its batch.
  uint32_t decoded = 0;
  uint8_t flags = 0;
  bool has_timestamp = false;
  bool has_interned = false;
  bool has_defaults = false;
  bool follows_loss = false;
  bool is_first = false;

  bool is_compressed() const {
    return payload.tag == proto::packet::kDeflated || payload.tag == proto::packet::kZstd;
  }

  /// Fills a new packet. False if the bytes are no message.
  [[gnu::always_inline]] bool parse(std::string_view message) {
    namespace packet = proto::packet;
    bytes = message;
    WireCursor cursor(message);
    if (!parse_usual_fields(cursor)) return false;
    for (WireField field; !cursor.at_end();) {
      if (!cursor.read_field(field)) return false;
      switch (field.tag) {
        case packet::kTimestamp:
          timestamp = field.value;
          has_timestamp = true;
          break;
        case packet::kTrackEvent: payload = field; break;
        case packet::kSequenceId: sequence = field.uint32(); break;
        case packet::kSequenceFlags: flags |= static_cast<uint8_t>(field.value); break;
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

 private:
  /// Those of nearly every event. Asking for each in turn costs far less than the switch does.
  [[gnu::always_inline]] bool parse_usual_fields(WireCursor& cursor) {
    namespace packet = proto::packet;
    const auto take_number = [&](Tag tag, auto use) __attribute__((always_inline)) {
      uint64_t value = 0;
      if (!cursor.take_tag(tag)) return true;
      const bool is_sound = cursor.read_varint(value);
      use(value);
      return is_sound;
    };
    if (cursor.take_tag(packet::kTimestamp)) {
      has_timestamp = true;
      if (!cursor.read_uneven_varint(timestamp) && !cursor.read_varint(timestamp)) return false;
    }
    return take_number(packet::kSequenceFlags,
                       [&](uint64_t value) { flags = static_cast<uint8_t>(value); }) &&
           (!cursor.take_tag(packet::kTrackEvent) ||
            cursor.read_sized(packet::kTrackEvent, payload)) &&
           take_number(packet::kTrustedUid, [](uint64_t) {}) &&
           take_number(packet::kSequenceId,
                       [&](uint64_t value) { sequence = static_cast<uint32_t>(value); });
  }
};

/// Where a packet lies in bytes that begin with its tag. Both are 0 if they do not.
struct Extent {
  static constexpr char kTag = sized(1);

  size_t header = 0;
  uint64_t body = 0;

  [[gnu::always_inline]] static Extent of(std::string_view bytes) {
    if (!bytes.starts_with(kTag)) return {};
    WireCursor cursor(bytes.substr(1));
    uint64_t body = 0;
    return cursor.read_varint(body) ? Extent{bytes.size() - cursor.left(), body} : Extent{};
  }
  bool fits(std::string_view bytes) const { return header != 0 && body <= bytes.size() - header; }
  size_t size() const { return header + static_cast<size_t>(body); }
  std::string_view body_in(std::string_view bytes) const {
    return {bytes.data() + header, static_cast<size_t>(body)};
  }
};

}  // namespace weft::pftrace
