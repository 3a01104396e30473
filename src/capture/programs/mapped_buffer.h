#pragma once

#include <sys/types.h>

#include <string>

#include "base/file.h"
#include "capture/programs/lobby.h"
#include "format/buffer.h"

namespace weft {

/// Maps a file that programs can write to. If one cuts it short, what is gone reads as zeros.
void* map_shared(const File& file, size_t bytes);

/// A program's buffer file, mapped into the recorder.
class MappedBuffer {
 public:
  /// Throws unless the file is a buffer of the size that it claims.
  explicit MappedBuffer(BufferPlace place);
  MappedBuffer(MappedBuffer&& other) noexcept;
  ~MappedBuffer();

  const format::Buffer& operator*() const { return buffer_; }
  const format::Buffer* operator->() const { return &buffer_; }
  const BufferPlace& place() const { return place_; }
  uid_t owner() const { return owner_; }

  /// False once the program, and each child that it forked, has exited, been killed or called exec.
  bool has_writer() const;
  /// Whether any of them is not even in exit(). Only where the last of them waits for the file.
  bool has_presence() const;
  /// The memory that it has; and what more it will get when its program calls mlockall.
  uint64_t bytes_taken() const;
  uint64_t bytes_promised() const;
  bool is_whole() const;

  /// Makes a dormant buffer ours. False if another recorder has it.
  bool claim() const;
  /// Gives a dormant buffer its orders. It does not record yet.
  void wake(const format::Announcement& announcement) const;
  /// Gives memory to the first `slots`, or as many of them as its commons can spare.
  void reserve(uint32_t slots, format::Commons& commons) const;
  /// That leaves the program only a minor fault for each.
  void clear_reserved_pages() const;
  /// Gives back the memory of a buffer that has stopped.
  void put_to_sleep() const;
  /// We have finished with it. Removes the file, unless its program may use it again.
  void release(bool succeeded, std::string_view farewell) const;

 private:
  BufferPlace place_;
  File file_;
  uid_t owner_ = 0;
  format::Buffer buffer_;
};

}  // namespace weft
