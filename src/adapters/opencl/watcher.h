// The layer's one thread. It collects the runs that no call of the program comes to collect.
#pragma once

namespace weft::opencl {

/// Starts it or wakes it, unless it is at work. Call it without the tracker's lock.
void rouse_watcher();

}  // namespace weft::opencl
