// What an export says of the recording itself. Each returns false for an event that lacks what the
// export writes.
#pragma once

#include "import/own_export/drawn.h"

namespace weft::own_export {

/// Its bounds, metadata, clocks, repairs and warnings.
bool add_recording(const Drawn& event, TraceBuilder& builder);
bool add_loss(const Drawn& event, const Renumbering<Thread>& threads, Trace& trace);
bool add_log(const Drawn& event, Trace& trace);

}  // namespace weft::own_export
