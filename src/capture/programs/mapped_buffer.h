#pragma once

#include <sys/types.h>

#include <string>

#include "base/file.h"
#include "capture/programs/lobby.h"
#include "format/buffer.h"

namespace weft {

/// A program's buffer file, mapped into the recorder. If the program cuts the file short, what is
/// gone reads as zeros.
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

  /// False once the program has exited, been killed or called exec.
  bool has_writer() const;
  bool is_whole() const;

  /// Makes a dormant buffer ours. False if another recorder has it.
  bool claim() const;
  /// Gives a dormant buffer its orders, and memory for as many slots as there is room for. It does
  /// not record yet. Throws if there is no room.
  void wake(const format::Announcement& announcement) const;
  /// Gives back the memory of a reusable buffer that has stopped.
  void put_to_sleep() const;
  /// We have finished with it. Removes the file, unless its program may use it again.
  void release(bool succeeded, std::string_view farewell) const;

 private:
  bool reserve(uint32_t slots) const;

  BufferPlace place_;
  File file_;
  uid_t owner_ = 0;
  format::Buffer buffer_;
};

}  // namespace weft
