#include "import/common/shelf.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace weft {
namespace {

constexpr size_t kMostKeptOpen = 32;

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) throw system_error("cannot read " + file.name());
  return status;
}

class ClosedFile final : public File::Content {
 public:
  explicit ClosedFile(const File& file) : path_(file.name()), status_(status_of(file)) {}

  uint64_t size() const override { return static_cast<uint64_t>(status_.st_size); }

  size_t read_at(uint64_t offset, std::span<std::byte> bytes) const override {
    const File file = File::open(path_, O_RDONLY | O_NONBLOCK);
    const struct stat current = status_of(file);
    if (std::tie(current.st_dev, current.st_ino) != std::tie(status_.st_dev, status_.st_ino))
      throw Error(path_ + " was replaced while it was being read; try again");
    return file.read_at(offset, bytes);
  }

 private:
  std::string path_;
  struct stat status_;
};

class SpooledFile final : public File::Content {
 public:
  SpooledFile(const File& file, std::shared_ptr<const File> spool)
      : spool_(std::move(spool)), start_(spool_->size()) {
    std::vector<std::byte> piece(64 * kKiB);
    for (size_t count = 0; (count = file.read_at(size_, piece)) != 0; size_ += count)
      spool_->write(std::span(piece).first(count));
  }

  uint64_t size() const override { return size_; }

  size_t read_at(uint64_t offset, std::span<std::byte> bytes) const override {
    if (offset >= size_) return 0;
    return spool_->read_at(start_ + offset,
                           bytes.first(std::min<uint64_t>(bytes.size(), size_ - offset)));
  }

 private:
  std::shared_ptr<const File> spool_;
  uint64_t start_;
  uint64_t size_ = 0;
};

}  // namespace

File nameless_file(const std::string& name) {
  const std::string folder = std::filesystem::temp_directory_path();
  File file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), name);
  if (file.descriptor() < 0)
    throw system_error(fmt::format("cannot decompress {} into {}", name, folder));
  return file;
}

File Shelf::keep(File file) {
  if (kept_open_ < kMostKeptOpen) {
    ++kept_open_;
    return file;
  }
  if (status_of(file).st_nlink != 0) return {std::make_unique<ClosedFile>(file), file.name()};
  if (!spool_) spool_ = std::make_shared<File>(nameless_file(file.name()));
  return {std::make_unique<SpooledFile>(file, spool_), file.name()};
}

}  // namespace weft
