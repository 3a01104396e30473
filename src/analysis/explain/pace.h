// When the frames of a periodic stream were due.
#pragma once

namespace weft::explain {

class Index;

/// Fills the `periods` of the index's units, and the `late_start` of each.
///
/// A source that is held up begins its frame late, and that frame is no longer than any other. Two
/// things can show that it was due earlier. The scheduler's events show when the source's wait for
/// its next period ended, or that it never got to wait. And a source that hurries back to its old
/// schedule afterwards had not paused on purpose. With neither, a frame was due when it began.
void find_due_times(Index& index);

}  // namespace weft::explain
