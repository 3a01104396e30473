// What the program and its libraries tell of themselves, with no system call.
#pragma once

namespace weft::sdk {

/// Whether any of them calls that function of another. A weak reference does not count.
bool is_imported(const char* function);

bool is_static_program();

/// False if this code is in the program, or surely came with it, and so stays until the exit.
bool can_be_unloaded();

}  // namespace weft::sdk
