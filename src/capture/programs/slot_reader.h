#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capture/chunk_splitter.h"
#include "format/buffer.h"

namespace weft {

/// Copies the chunks of a buffer, each record once and each writer's in order.
///
/// A full slot is released only once its chunks are in the file, and the slots say how far that
/// has come. So a killed recorder takes none of the program's events with it.
class SlotReader {
 public:
  enum class Take { kShortLives, kFullSlots, kAllSlots, kAllSlotsForTheLastTime };

  /// `mode` is the recorder's word for it.
  SlotReader(const format::Buffer& buffer, format::Mode mode);

  /// What the buffer holds now belongs to an earlier capture.
  void skip_everything(uint64_t now_ticks);
  /// Goes on where a killed recorder was, whose last block of this buffer has `last_crc`.
  void resume(uint32_t last_crc);

  /// Calls `after_slot` after each slot, and returns their number. The writer was alive at
  /// `alive_ticks`.
  size_t take(Take take, uint64_t alive_ticks, const ChunkSplitter::Emit& emit,
              const std::function<void()>& after_slot);

  // `capacity` is how many slots the buffer can get memory for.
  /// Whether so many slots have filled since the last `take` that it is worth going through all.
  bool has_backlog(uint32_t capacity) const;
  /// Whether the program may soon need the slots that wait for `commit`.
  bool holds_too_many(uint32_t capacity) const;
  /// Before and after what has been taken is written, as a block with that checksum.
  void stage(uint32_t crc) const;
  void commit();
  /// Makes room in fill mode.
  void release_taken();

 private:
  struct OpenSlot {
    uint64_t stamp = 0;
    ChunkSplitter splitter;
  };

  struct Progress {
    uint32_t index;
    uint16_t words;
    uint32_t lost;
    bool frees_slot;
  };

  /// A buffer of version 1, which a killed recorder may have left, has other things there.
  bool has_leases() const { return format::load<format::kRelaxed>(buffer_.header().version) != 1; }
  bool is_wanted(Take take, uint32_t index, uint64_t state);
  void skip(uint32_t index, size_t words, uint64_t lost, uint64_t now_ticks);
  void release(uint32_t index) const;

  const format::Buffer& buffer_;
  format::Mode mode_;
  /// By slot: the stamp that it had when it was last taken whole.
  std::vector<uint64_t> taken_;
  /// By slot: the stamp that it had when it was found to hold no short life.
  std::vector<uint64_t> passed_over_;
  std::map<uint32_t, OpenSlot> open_;
  std::vector<Progress> uncommitted_;
  uint64_t stamps_seen_ = 0;
};

}  // namespace weft
