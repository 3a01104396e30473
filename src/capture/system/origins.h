// Where a thread comes from: its pid namespace, and whether the recording is for it.
#pragma once

#include <sys/types.h>

#include <optional>

#include "format/origins.h"
#include "format/packer.h"

namespace weft {

/// The namespace and inner ids of a thread, by /proc. It sets no flags.
format::Origin read_origin(uint32_t tid);

/// What we call the process that has that pid in that other namespace.
std::optional<pid_t> find_outer_pid(uint64_t pid_namespace, uint64_t inner_pid);

void pack_origin(const format::Origin& origin, format::Packer& payload);

}  // namespace weft
