// The kernel's tables go back to being ftrace events, from which Perfetto makes its own CPU,
// thread-state, interrupt, frequency and idle tracks.
#pragma once

#include "export/perfetto/ftrace.h"
#include "export/perfetto/jobs.h"
#include "export/perfetto/layout.h"
#include "export/perfetto/packets.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// Of those tables and of the stacks, which the kernel sampled. Unknown if all are empty.
MaybeTime first_kernel_time(const Trace& trace);

/// Whether a counter is a CPU's frequency or idle state, which are written here.
bool is_cpu_state(const Trace& trace, TrackId counter);

/// What Perfetto must know before the kernel's events, if there are any.
void describe_kernel(const Trace& trace, const Layout& layout, PacketWriter& packets);

void add_kernel_tables(Jobs& jobs, const Trace& trace, const Layout& layout, FtraceWriter& ftrace);

}  // namespace weft::perfetto
