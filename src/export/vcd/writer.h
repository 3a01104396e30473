// The value change dump of IEEE 1364, and GTKWave's list of what to show of it.
#pragma once

#include <string_view>

#include "base/file.h"
#include "export/vcd/signals.h"

namespace weft::vcd {

void write_dump(const Waves& waves, const File& file);

/// Both paths are absolute. From the two, GTKWave finds the dump also after they have been moved.
void write_save_file(const Waves& waves, std::string_view dump_path, std::string_view own_path,
                     const File& file);

/// False for one that GTKWave has saved, which holds its user's choices.
bool is_our_save_file(std::string_view text);

}  // namespace weft::vcd
