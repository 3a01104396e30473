#pragma once

#include <functional>
#include <span>
#include <vector>

#include "format/chunk.h"

namespace weft {

/// Turns successive copies of one slot into chunks for the file, with no record twice. A slow
/// thread's chunk stays open for long, and its events should not wait for it. Each piece of such a
/// chunk is given the context to be read alone.
class ChunkSplitter {
 public:
  using Words = std::span<const format::Word>;
  using Emit = std::function<void(const format::ChunkHeader& header, Words context, Words records)>;

  /// Emits what is new in `slot`, a result of copy_slot. The writer was alive at `alive_ticks`.
  /// With `last`, an open chunk gives a piece even if it has no news, to say how long it lasted.
  void take(Words slot, uint64_t alive_ticks, bool last, const Emit& emit);

  /// Passes over the first `words`, and so many `lost` events of the chunk that they end in, as if
  /// they had been taken. No record that is still to come is from before `now_ticks`.
  void skip(Words slot, size_t words, uint64_t lost, uint64_t now_ticks);
  uint64_t lost_taken() const { return taken_.lost; }
  size_t words_taken() const {
    return chunk_offset_ + (taken_.pieces != 0 ? format::kChunkHeaderWords + taken_.words : 0);
  }

 private:
  void take_chunk(format::ChunkHeader header, Words records, uint64_t alive_ticks, bool last,
                  const Emit& emit);
  void follow(Words records);

  /// Where the first chunk lies that has not been taken whole.
  size_t chunk_offset_ = 0;

  /// What has been taken of that chunk, and the context after it.
  struct {
    uint32_t pieces = 0;
    bool skipped = false;
    size_t words = 0;
    uint64_t lost = 0;
    uint64_t lost_end_ticks = 0;
    uint64_t ticks = 0;
    std::vector<format::OpenScope> scopes;
  } taken_;
};

}  // namespace weft
