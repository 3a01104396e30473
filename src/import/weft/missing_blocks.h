#pragma once

#include <optional>
#include <span>

#include "import/weft/block_file.h"
#include "trace/builder.h"

namespace weft {

/// What reading a block has told of the recorder's progress.
struct BlockFacts {
  bool damaged = false;
  /// The blocks before it are in another file.
  bool begins_part = false;
  std::optional<Timestamp> file_start;
  /// Every event before this is in earlier blocks.
  std::optional<Timestamp> complete_until;
  /// No event in an earlier block is later than this.
  std::optional<Timestamp> written_at;
};

struct CaptureExtent {
  Timestamp start;
  Timestamp end;
  bool has_end_note = false;
  /// The offset of the first bytes that could not be read.
  std::optional<uint64_t> first_damage;
};

/// Adds losses and warnings for the blocks that are damaged, gone or cut off. Each loss is sure to
/// hold the missing events. There are `facts` for each of the `blocks`.
void account_for_missing_blocks(std::span<const Block> blocks, std::span<const BlockFacts> facts,
                                const CaptureExtent& capture, TraceBuilder& builder);

}  // namespace weft
