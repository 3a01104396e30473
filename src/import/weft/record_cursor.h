#pragma once

#include <algorithm>
#include <string_view>

#include "base/byte_cursor.h"
#include "format/chunk.h"
#include "trace/clock_fit.h"

namespace weft {

/// One record of a file.
struct Record {
  format::Head head{};
  ByteCursor payload{{}};

  /// `records.failed()` tells if it was cut short.
  static Record read(ByteCursor& records) {
    const format::Head head = format::Head::unpack(records.read<format::Word>());
    return {head, records.take(head.words * sizeof(format::Word))};
  }

  uint64_t word() { return payload.read<format::Word>(); }
  Ticks ticks() { return Ticks{word()}; }
  Timestamp time() {
    return std::clamp(Timestamp(payload.read<int64_t>()), kEarliestRecorded, kLatestRecorded);
  }
  std::string_view text() { return payload.text(sizeof(format::Word)); }
  bool is_short() const { return payload.failed(); }
};

/// Passes over the fields of later versions.
inline format::ChunkHeader read_chunk_header(ByteCursor& chunks) {
  const auto header = chunks.read<format::ChunkHeader>();
  const size_t later_fields =
      std::max<size_t>(header.header_words, format::kChunkHeaderWords) - format::kChunkHeaderWords;
  chunks.take(later_fields * sizeof(format::Word));
  return header;
}

}  // namespace weft
