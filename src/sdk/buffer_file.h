// Making this process's buffer. These map it and its gates, keep no descriptor open, and call
// nothing that is unsafe after fork. One thread at a time may be in them.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

/// In a capture's folder. False if the capture has ended, or there is no memory.
bool create_buffer(const char* capture_folder, format::Buffer& buffer);

struct ReusableBuffer {
  const char* runtime_folder;
  uint32_t slot_count;
  /// A system-wide capture may record it, and one that is under way does at once.
  bool is_public;
};

/// In the user's folder. Gives the file's path, which has room for PATH_MAX.
bool create_reusable_buffer(const ReusableBuffer& wanted, format::Buffer& buffer, char* path);

/// A ring in an ordinary file, which needs no recorder. It takes the place of `path`.
bool create_ring_file(const char* path, format::Buffer& buffer);

/// Puts zeroed memory of our own in the place of shared memory, in one step.
void map_private(void* address, size_t bytes);

}  // namespace weft::sdk
