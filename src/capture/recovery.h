#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace weft {

/// For what is left of a recording that failed. No file has it.
std::string recovered_name(const std::string& stem, std::string_view extension = ".weft");

/// Cleans up after this user's recorders that were killed: restores their switches, removes their
/// ftrace instances and buffers, and saves their events. Also removes the instances whose ledgers
/// are gone. Returns a line for each thing done.
std::vector<std::string> recover();

/// What recovers that user's recorders. Root does not act on their word.
std::string recovery_command(uid_t user);

}  // namespace weft
