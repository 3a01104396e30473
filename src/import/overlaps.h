#pragma once

#include <string>
#include <string_view>

#include "trace/repairs.h"
#include "trace/trace.h"

namespace weft {

constexpr std::string_view kOverlapsStat = Repair("overlapping_slices").name;

/// Counts in `stats` the slices that begin within an earlier one on their track, and end after it.
/// Warns of those on threads, where calls should nest. `file` is for that.
void note_overlaps(Trace& trace, const std::string& file);

}  // namespace weft
