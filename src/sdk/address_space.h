// A mapping that has no memory still counts against `ulimit -v`, and against what mlockall may
// lock.
#pragma once

#include <stdint.h>

namespace weft::sdk {

/// Whether the program, or a library that it has loaded, calls mlockall anywhere.
bool may_lock_memory();

/// How much more the process can map before such a limit stops it; UINT64_MAX if none does.
uint64_t spare_address_space(bool locks_memory);

}  // namespace weft::sdk
