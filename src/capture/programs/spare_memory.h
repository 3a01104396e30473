// How much memory a capture may take. Most of what is free stays the programs'.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>

#include "format/buffer.h"

namespace weft {

/// Of what is free, together with what its buffers have taken already, a capture takes a quarter.
/// Programs that start when that is gone may overdraw it by half.
void allot_memory(format::Commons& commons, uint64_t free_bytes, uint64_t taken_bytes,
                  size_t sharers, bool may_raise = true);

/// The folders of the cgroup that limits the memory of a process, and of those above it.
std::set<std::string> memory_cgroups_of(pid_t pid);

/// What the machine and each of those cgroups can still give, without swapping.
uint64_t free_memory(const std::set<std::string>& cgroups);

/// The same, but no more than the runtime folder has room for.
uint64_t free_shared_memory(const std::set<std::string>& cgroups);

}  // namespace weft
