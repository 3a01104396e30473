// A label ends each part and snapshot. It says what the file is, and where the recorder put it, so
// that a later run can tell its own files from copies and from others of a like name.
//
// It is a block header with no payload. `flags` is a Label, and `clock` is a hash of the place. It
// has the `capture` and `number` of the block before it, so a reader that knows no labels takes it
// for a repeat of that block, and skips it.
#pragma once

#include "format/block.h"

namespace weft::format {

constexpr BlockKind kLabelBlock{3};

enum class Label : uint16_t {
  kPart = 1,  // the capture goes on in another file
  kLastPart = 2,
  kSnapshot = 3,
};

}  // namespace weft::format
