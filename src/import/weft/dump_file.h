// A raw copy of a device's memory, with firmware's regions anywhere in it.
#pragma once

#include <vector>

#include "import/weft/block_file.h"
#include "trace/builder.h"

namespace weft {

/// It may read the whole file.
bool is_dump_file(const File& file);

/// The blocks that a recorder would have made. No host has synced the timers, so times count from a
/// device's own zero.
std::vector<Block> read_dump_file(const File& file, TraceBuilder& builder);

}  // namespace weft
