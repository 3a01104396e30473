#pragma once

#include <string>

#include "base/file.h"
#include "format/buffer.h"

namespace weft {

/// A program's buffer file, mapped into the recorder.
class MappedBuffer {
 public:
  /// Throws unless the file is a buffer of the size that it claims.
  MappedBuffer(const std::string& path, format::Mode mode);
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;
  ~MappedBuffer();

  const format::Buffer& operator*() const { return buffer_; }
  const format::Buffer* operator->() const { return &buffer_; }
  const std::string& path() const { return file_.name(); }

  /// False once the program has exited, been killed or called exec.
  bool has_writer() const;
  /// The program's sites go back to costing nothing.
  void stop_writer() const;

 private:
  File file_;
  format::Buffer buffer_;
};

}  // namespace weft
