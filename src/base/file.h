#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace weft {

/// An open file that names itself in its errors. Programs that we start do not inherit it.
class File {
 public:
  /// The bytes of a file that holds no descriptor, and can only be read.
  class Content {
   public:
    virtual ~Content() = default;
    virtual uint64_t size() const = 0;
    virtual size_t read_at(uint64_t offset, std::span<std::byte> bytes) const = 0;
  };

  static File open(const std::string& path, int flags, mode_t mode = 0666);

  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(std::unique_ptr<const Content> content, std::string name)
      : content_(std::move(content)), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  /// Another on the same bytes, which outlives this one.
  File duplicate() const;

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  uint64_t size() const;

  /// Fills `bytes`, unless the file ends first. Returns how many it read.
  size_t read_at(uint64_t offset, std::span<std::byte> bytes) const;
  /// The first `count` bytes, or all that there are.
  std::string read_first(size_t count) const;
  void write(std::span<const std::byte> bytes) const;
  void write(std::string_view text) const { write(std::as_bytes(std::span(text))); }

 private:
  int descriptor_ = -1;
  std::shared_ptr<const Content> content_;
  std::string name_;
};

/// The whole of a small file, such as one in /proc; nothing if it cannot be read.
std::optional<std::string> read_small_file(const std::string& path);

}  // namespace weft
