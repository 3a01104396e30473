// The leases by which the slots of a forked process come back when it is gone; see format::Lease.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// Once, while system calls are still safe.
void prepare_leases();

/// For a slot that this thread has claimed, and for one that it is about to seal.
void take_lease(format::Lease& lease);
void end_lease(format::Lease& lease);

/// This process is in exit(), so the lapse of its leases is no crash.
void mark_leases_as_exited(const format::Buffer& buffer);
/// For a buffer that has no recorder to do this.
void seal_lapsed_slots(const format::Buffer& buffer);

}  // namespace weft::sdk
