#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "base/units.h"
#include "capture/source_stream.h"
#include "format/system.h"

namespace weft {

/// Writes the stream of a system source. Each chunk begins when the one before it ended, which is
/// how a reader knows that none is missing.
class ChunkWriter {
 public:
  static constexpr size_t kCapacityWords =
      16 * kKiB / sizeof(format::Word) - format::kChunkHeaderWords;

  ChunkWriter(std::unique_ptr<SourceStream> stream, format::SystemScope scope, Timestamp start);

  /// Each of these gives the id for a new name, or 0 once all ids are taken.
  uint16_t define_counter(const std::string& category, const std::string& name,
                          const std::string& unit, format::Word cpu = format::kNoCpu);
  uint16_t define_cpu_frequency(uint32_t cpu);
  uint16_t define_interrupt(format::InterruptKind kind, uint32_t number, const std::string& name);
  /// `texts` are those of a kEventName note.
  uint16_t define_event(std::span<const std::string> texts);

  /// Any other note that chunks depend on.
  void define(format::Draft& note) { stream_->add_definition(note); }
  /// For a source that ends early, in case the first copy is damaged.
  void repeat_definitions() { stream_->repeat_definitions(); }

  /// The time of the records that follow. It never goes back.
  void advance_to(Timestamp time) { time_ = std::max(time_, time); }
  Timestamp time() const { return time_; }

  /// Starts another chunk, unless this one has room for one record and `extra_words`.
  void make_room(size_t extra_words = 0) {
    if (used_ + 1 + format::kMaxRecordWords + extra_words > kCapacityWords) seal();
  }
  size_t used_words() const { return used_; }
  /// Counts the chunks from 0.
  uint32_t sequence() const { return sequence_; }

  /// Only after `make_room`.
  void add(format::RecordType type, uint16_t id, std::span<const format::Word> payload);
  void add(format::Draft& draft);

  /// Hands all records to the stream, and flushes that.
  void flush();

 private:
  uint16_t take_name();
  void seal();

  std::unique_ptr<SourceStream> stream_;
  std::array<format::Word, kCapacityWords> records_;
  size_t used_ = 0;
  uint32_t sequence_ = 0;
  uint16_t names_ = 0;
  Timestamp begin_;
  Timestamp time_;
  uint32_t epoch_;
};

}  // namespace weft
