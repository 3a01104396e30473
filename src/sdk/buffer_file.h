#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// Creates this process's buffer in a capture's folder, and maps it and its gates. It keeps no
/// descriptor open, and calls nothing that is unsafe after fork. False if the capture has ended
/// or there is no memory.
bool create_buffer(const char* capture_folder, format::Buffer& buffer);

/// Puts zeroed memory of our own in the place of shared memory, in one step.
void map_private(void* address, size_t bytes);

}  // namespace weft::sdk
