#pragma once

#include <span>

#include "import/weft/block_file.h"
#include "trace/builder.h"

namespace weft {

/// Whether a rotated capture has parts before, or after, all those that are being read.
struct AbsentParts {
  bool earlier = false;
  bool later = false;

  /// `blocks` are one capture's, in order. `labels` are those of all the files.
  static AbsentParts of(std::span<const Block> blocks, std::span<const Block> labels,
                        BlockDecoder& decoder);
};

struct CaptureSpan {
  Timestamp start;
  Timestamp end;
  AbsentParts absent;
};

/// Says in `metadata` which parts are absent. They are also a loss where several files are read as
/// a whole, unless they only come before all of them, as do those that --keep has removed.
void account_for_absent_parts(std::span<const CaptureSpan> captures, bool of_several_files,
                              TraceBuilder& builder);

}  // namespace weft
