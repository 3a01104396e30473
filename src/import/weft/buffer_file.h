// A program's buffer as a file: the ring that libweft leaves when it finds no agent.
#pragma once

#include <vector>

#include "base/file.h"
#include "import/weft/block_file.h"

namespace weft {

bool is_buffer_file(const File& file);

/// The blocks that a recorder would have made of it. Throws if it is cut short or of a later
/// version.
std::vector<Block> read_buffer_file(const File& file);

}  // namespace weft
