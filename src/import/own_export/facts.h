#pragma once

#include "import/own_export/notes.h"

namespace weft::own_export {

/// What an export says of the recording itself: its bounds, metadata, clocks, repairs and warnings.
void add_recording(const Drawn& event, const Notes& notes, TraceBuilder& builder);

}  // namespace weft::own_export
