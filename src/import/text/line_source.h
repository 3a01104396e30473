#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace weft::text {

/// The lines of a file, without their ends, whichever system's those are.
class LineSource {
 public:
  explicit LineSource(const File& file);

  /// Valid until the next call. A line of over 16 MiB comes in pieces.
  std::optional<std::string_view> next();
  /// Of the last line, from 1.
  uint64_t number() const { return number_; }
  uint64_t bytes_read() const { return offset_; }

 private:
  /// False at the end of the file.
  bool read_more(size_t bytes);

  const File& file_;
  uint64_t offset_ = 0;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t number_ = 0;
};

}  // namespace weft::text
