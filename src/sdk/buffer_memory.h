// Mapping this process's buffer, and getting memory for it as it fills.
#pragma once

#include "format/buffer.h"

namespace weft::sdk {

struct BufferSize {
  uint32_t slot_count;
  /// How many of them this capture may use; none if it is dormant.
  uint32_t slot_limit;
  bool reserves_all;
  /// How many other buffers share the folder, if they share no commons.
  uint32_t neighbours;
};

/// Makes an empty file a buffer, with as much of `wanted` as leaves the program its room. `commons`
/// is the capture's file of that name, or -1. Sets errno if it fails.
bool map_buffer(int file, int commons, BufferSize wanted, format::Buffer& buffer);
void unmap_buffer(const format::Buffer& buffer);
/// Lets go of it, but leaves memory at its address for whoever is still writing there.
void replace_buffer(const format::Buffer& buffer);
/// Puts zeroed memory of our own in the place of shared memory, in one step.
void map_private(void* address, size_t bytes);

format::Commons& commons();

/// These return whether that part of the buffer has memory now. They never wait.
bool give_memory_to_slot(const format::Buffer& buffer, uint32_t index);
bool give_memory_to_names(const format::Buffer& buffer, size_t end_word);

/// The process is about to lose its system calls. This gets what will last until the recorder
/// comes.
void stock_up(const format::Buffer& buffer);

}  // namespace weft::sdk
