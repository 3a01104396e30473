// This process's part in a capture: joining it, and leaving it at fork or unload.
#pragma once

#include <stdint.h>

#include "format/buffer.h"

namespace weft::sdk {

/// The buffer, or null if the process is in no capture. The first call joins, which may take
/// milliseconds: that is before `main`, or at the first event of a forked child.
const format::Buffer* joined_buffer();

/// Gives a process that is in no capture a dormant buffer. For one Undisturbed thread at a time.
const format::Buffer* join_privately();

/// The time on the clock that the capture asks for. Only once there is a buffer.
uint64_t read_ticks();
uint64_t clock_id();

/// An even number that no other call gives, in any process, save by a 1 in 2^63 chance a pair.
uint64_t unique_id();

}  // namespace weft::sdk
