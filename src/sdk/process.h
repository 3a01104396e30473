// This process's part in a capture: joining it, going on in it after fork, and leaving it.
#pragma once

#include <stdint.h>

#include "format/buffer.h"

namespace weft::sdk {

/// The buffer, or null if the process is in no capture. The first call joins, before `main`.
const format::Buffer* joined_buffer();
/// The same, but it never joins.
const format::Buffer* buffer_if_joined();

/// For a process that shares the buffer of the one that forked it; null for any other.
struct Lineage {
  format::ForkedProcess process;
  bool in_other_namespace;
};
const Lineage* lineage();
uint32_t own_pid();

/// Gives a process that is in no capture a dormant buffer. For one Undisturbed thread at a time.
const format::Buffer* join_privately();

/// The time on the clock that the capture asks for. Only once there is a buffer.
uint64_t read_ticks();
uint64_t clock_id();

/// An even number that no other call gives, in any process, save by a 1 in 2^63 chance a pair.
uint64_t unique_id();

}  // namespace weft::sdk
