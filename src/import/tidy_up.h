// What the loader does to any foreign trace, so that its reader need not.
#pragma once

#include "trace/builder.h"

namespace weft {

/// Gives each row a set of arguments of its own, as in a .weft file, and drops those of no row.
void give_rows_own_args(TraceBuilder& builder);

void drop_repeated_dependencies(Trace& trace);

/// Only for a finished trace: a builder holds ids of tracks.
void drop_empty_async_tracks(Trace& trace);

}  // namespace weft
