// When the frames of a periodic stream were due.
#pragma once

namespace weft::explain {

class Index;

/// Fills the `periods` of the index's units, and the `late_start` of each.
void find_due_times(Index& index);

}  // namespace weft::explain
