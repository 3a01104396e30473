#pragma once

#include <span>
#include <utility>

#include "format/planes.h"
#include "import/weft/record_cursor.h"

namespace weft {

/// Reads a block's chunks and their records straight from its planes, which format/planes.h
/// describes. The words are untrusted.
class ChunkCursor {
 public:
  /// The first word, which counts the records, must be less than the size.
  explicit ChunkCursor(std::span<const format::Word> planes)
      : heads_(reinterpret_cast<const uint8_t*>(planes.data() + 1)),
        plane_bytes_(static_cast<size_t>(planes[0])),
        heads_left_(plane_bytes_),
        rest_(std::as_bytes(planes.subspan(1 + plane_bytes_))) {}

  /// Only once all records of the chunk before have been read.
  bool next_chunk(format::ChunkHeader& header) {
    if (rest_.at_end()) return false;
    header = read_chunk_header(rest_);
    words_left_ = header.words;
    ticks_ = header.begin_ticks;
    const bool is_whole =
        !rest_.failed() && words_left_ <= heads_left_ + rest_.rest().size() / sizeof(format::Word);
    return is_whole || give_up();
  }

  /// The chunk's next record, other than a kEpoch.
  [[gnu::always_inline]] bool next(Record& record) {
    while (true) {
      if (words_left_ == 0) return false;
      if (heads_left_-- == 0) [[unlikely]] {
        return give_up();
      }
      record.head = format::Head::unpack(plane(0) | plane(1) | plane(2) | plane(3) | plane(4) |
                                         plane(5) | plane(6) | plane(7));
      ++heads_;
      if (record.head.words >= words_left_) [[unlikely]] {
        rest_.take((std::exchange(words_left_, 0) - 1) * sizeof(format::Word));
        ++malformed_;
        return false;
      }
      words_left_ -= 1 + record.head.words;
      record.payload = rest_.take(record.head.words * sizeof(format::Word));
      if (format::has_time(record.head.type)) [[likely]] {
        record.head.ticks += static_cast<uint32_t>(ticks_);
        ticks_ = ticks_ >> 32 << 32 | record.head.ticks;
        return true;
      }
      if (record.head.type != format::RecordType::kEpoch) return true;
      ticks_ = uint64_t{record.head.ticks} << 32 | static_cast<uint32_t>(ticks_);
    }
  }

  /// The time of the latest record that has one, in full.
  Ticks ticks() const { return Ticks{ticks_}; }
  /// How many chunks and records were cut short, since the last call.
  int64_t take_malformed() { return std::exchange(malformed_, 0); }

 private:
  format::Word plane(size_t number) const {
    return format::Word{heads_[number * plane_bytes_]} << 8 * number;
  }

  bool give_up() {
    rest_ = ByteCursor({});
    words_left_ = heads_left_ = 0;
    ++malformed_;
    return false;
  }

  const uint8_t* heads_;
  size_t plane_bytes_;
  size_t heads_left_;
  ByteCursor rest_;
  /// Of the chunk in hand.
  size_t words_left_ = 0;
  uint64_t ticks_ = 0;
  int64_t malformed_ = 0;
};

}  // namespace weft
