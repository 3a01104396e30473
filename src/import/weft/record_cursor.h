#pragma once

#include <algorithm>
#include <string_view>

#include "base/byte_cursor.h"
#include "format/record.h"
#include "trace/clock_fit.h"

namespace weft {

/// One record of a file.
struct Record {
  format::Head head;
  ByteCursor payload;

  /// `records.failed()` tells if it was cut short.
  static Record read(ByteCursor& records) {
    const format::Head head = format::Head::unpack(records.read<format::Word>());
    return {head, records.take(head.words * sizeof(format::Word))};
  }

  uint64_t word() { return payload.read<format::Word>(); }
  Ticks ticks() { return Ticks{word()}; }
  Timestamp time() { return std::clamp(payload.read<Timestamp>(), -kMaxTimestamp, kMaxTimestamp); }
  std::string_view text() { return payload.text(sizeof(format::Word)); }
  bool is_short() const { return payload.failed(); }
};

}  // namespace weft
