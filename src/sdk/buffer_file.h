// Making this process's buffer. These map it and its gates, and keep no descriptor open. One thread
// at a time may be in them.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

enum class Joining {
  kJoined,
  kRefused,      // the recorder learns why
  kUnreachable,  // errno tells why; the capture may also have ended
};

/// In a capture's folder.
Joining create_buffer(const char* capture_folder, format::Buffer& buffer);

/// Where the last program to exit waits for the file, each has a second mapping with a lock on the
/// buffer, which its forked children inherit. It gives that up as it exits, to show who is left.
void withdraw_presence();

struct ReusableBuffer {
  const char* runtime_folder;
  uint32_t slot_count;
  /// A system-wide capture may record it, and one that is under way does at once.
  bool is_public;
};

/// In the user's folder. Gives the file's name there, which has room for kFileNameBytes.
constexpr size_t kFileNameBytes = 80;
bool create_reusable_buffer(const ReusableBuffer& wanted, format::Buffer& buffer, char* name);

/// A ring in an ordinary file, which needs no recorder. It takes the place of `path`.
bool create_ring_file(const char* path, format::Buffer& buffer);

}  // namespace weft::sdk
