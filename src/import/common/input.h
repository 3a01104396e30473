#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/progress.h"
#include "import/common/decompressor.h"

namespace weft {

/// A file's content from front to back, whether it is plain, gzip or zstd. Only what is being
/// looked at is in memory.
class Input {
 public:
  /// This many bytes after whatever `peek` returns may be read. They hold anything.
  static constexpr size_t kPadding = 64;

  explicit Input(const std::string& path);

  const std::string& name() const { return file_.name(); }
  bool is_compressed() const { return decompressor_ != nullptr; }

  /// What comes next: at least `bytes` unless the content ends first, and often more. It is valid
  /// until a later call has to read. Throws beyond the limit of decompression.
  std::string_view peek(size_t bytes) {
    if (end_ - next_ < bytes) [[unlikely]] {
      read_more(bytes);
    }
    return {buffer_.data() + next_, end_ - next_};
  }
  /// Of the bytes that `peek` has shown, and never past them.
  void skip(size_t bytes) { next_ += std::min(bytes, end_ - next_); }
  /// Undoes the skipping of `bytes`, which are a copy of the last that were skipped.
  void put_back(std::string_view bytes);
  /// Of the next byte, in the decompressed content.
  uint64_t offset() const { return dropped_ + next_; }

  /// For text, before the first `skip`: passes a byte order mark, and turns UTF-16 into UTF-8.
  void decode_text();

  /// Whether compressed content ended early, since the file is cut or damaged.
  bool broke_off() const { return broke_off_; }
  /// How far the content has been read.
  uint64_t end_offset() const { return dropped_ + end_; }

 private:
  void read_more(size_t wanted);
  /// Zero at the end.
  size_t read_plain(std::span<char> room);
  size_t read_compressed(std::span<char> room);

  File file_;
  Progress progress_;
  uint64_t file_offset_ = 0;
  std::unique_ptr<Decompressor> decompressor_;
  std::vector<char> packed_buffer_;
  std::string_view packed_;

  std::vector<char> buffer_ = std::vector<char>(kPadding);
  size_t next_ = 0;
  size_t end_ = 0;
  uint64_t dropped_ = 0;
  bool has_ended_ = false;
  bool broke_off_ = false;
};

}  // namespace weft
