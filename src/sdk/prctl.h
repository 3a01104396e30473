// What libweft learns by standing in for prctl and pthread_setname_np. Asking the kernel instead
// would be a system call, for which a sandbox may kill the program. Where the C library's functions
// come first, as after dlopen, it learns nothing: the recorder then reads the names from /proc.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// The program has begun to put itself in a sandbox, so we make no more system calls.
bool is_confined();

/// A program that uses libseccomp counts as confined from its start, since its call may pass us by.
void foresee_sandbox(const format::Buffer& buffer);

/// 16 bytes; empty if it is not known.
const char* own_thread_name();
/// Asks the kernel. For the thread that joins a capture.
void learn_own_thread_name();

}  // namespace weft::sdk
