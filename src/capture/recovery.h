#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace weft {

/// Cleans up after this user's recorders that were killed: restores their switches, removes their
/// ftrace instances and buffers, and saves their events. Returns a line for each thing done.
std::vector<std::string> recover();

/// What recovers that user's recorders. Root does not act on their word.
std::string recovery_command(uid_t user);

}  // namespace weft
