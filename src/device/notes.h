// The notes that a reader needs beside a core's chunks.
#pragma once

#include <string>
#include <vector>

#include "device/region.h"

namespace weft::device {

/// The first of its source: whose chunks they are, and the names of their events.
std::vector<format::Word> core_notes(const Catalogue& device, const Core& core);

/// A timer may start anew at each reset, and so each boot has a clock of its own. `life` tells
/// apart boots that have the same number.
uint64_t clock_id(const Catalogue& device, uint32_t life, uint64_t boot);

/// `ordinal` counts the device's clocks from 1.
std::vector<format::Word> clock_note(const Catalogue& device, uint64_t clock, size_t ordinal);

}  // namespace weft::device
