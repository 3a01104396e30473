#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "import/weft/block_file.h"
#include "import/weft/fragment.h"

namespace weft {

/// A block of chunks that has been decompressed.
struct OpenBlock {
  /// Its position among the capture's blocks.
  size_t index = 0;
  /// Nothing if it is damaged.
  std::optional<ChunkCursor> chunks;
  /// Empty at first, and shared with some of its neighbours.
  Fragment* fragment = nullptr;
  std::vector<Fragment::Piece> pieces;
};

/// Decompresses the `chosen` of `blocks`. `work`, if any, sees those that are sound, several at
/// once. Then `join` sees them all, one at a time and in the order chosen.
void read_blocks(std::span<const Block> blocks, std::span<const size_t> chosen,
                 const std::function<void(OpenBlock&)>& work,
                 const std::function<void(OpenBlock&)>& join);

/// The same with no `work`, until `is_needed` fails before some block.
void read_blocks_while(std::span<const Block> blocks, std::span<const size_t> chosen,
                       const std::function<bool()>& is_needed,
                       const std::function<void(OpenBlock&)>& join);

}  // namespace weft
