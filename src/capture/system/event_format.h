// The layout of ftrace's events, which differs from kernel to kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_cursor.h"

namespace weft {

using RawEvent = std::span<const std::byte>;

/// One that an event lacks, or is too short for, reads as 0 or as empty.
struct EventField {
  enum class Kind : uint8_t { kNumber, kText, kBytes };
  /// A field of variable size holds only where its bytes are: from the event's start, or its own
  /// end.
  enum class Place : uint8_t { kInline, kAbsolute, kRelative };

  std::string name;
  uint32_t offset = 0;
  uint32_t size = 0;
  bool is_signed = false;
  Kind kind{};
  Place place{};

  int64_t number(RawEvent event) const {
    ByteCursor cursor(event);
    cursor.take(offset);
    switch (size) {
      case 1: return is_signed ? int64_t{cursor.read<int8_t>()} : cursor.read<uint8_t>();
      case 2: return is_signed ? int64_t{cursor.read<int16_t>()} : cursor.read<uint16_t>();
      case 4: return is_signed ? int64_t{cursor.read<int32_t>()} : cursor.read<uint32_t>();
      case 8: return cursor.read<int64_t>();
      default: return 0;
    }
  }
  RawEvent bytes(RawEvent event) const;
  std::string_view text(RawEvent event) const;
};

struct EventFormat {
  /// `text` is that of the tracepoint's file `format`.
  static std::optional<EventFormat> parse(const std::string& text);

  /// An empty one if there is none.
  EventField field(std::string_view field_name) const;

  uint32_t id = 0;
  std::vector<EventField> common_fields;
  std::vector<EventField> fields;
};

/// The bits of sched_switch's `prev_state`. They have moved several times, so this takes their
/// meanings from the way that the kernel says to print them.
class StateBits {
 public:
  StateBits() = default;
  explicit StateBits(const std::string& format_text);

  /// A letter of ps(1), or format::kPreempted.
  char state_of(int64_t bits) const;

 private:
  std::vector<std::pair<int64_t, char>> letters_;
  int64_t named_ = 0;
};

}  // namespace weft
