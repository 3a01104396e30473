#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/error.h"

namespace weft {

File File::open(const std::string& path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (const int code = errno; descriptor < 0) throw system_error("cannot open " + path, code);
  return {descriptor, path};
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(content_, other.content_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::duplicate() const {
  File copy(content_ ? -1 : fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), name_);
  if (!content_ && copy.descriptor_ < 0) throw system_error("cannot read " + name_);
  copy.content_ = content_;
  return copy;
}

uint64_t File::size() const {
  if (content_) return content_->size();
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw system_error("cannot read " + name_);
  return static_cast<uint64_t>(status.st_size);
}

size_t File::read_at(uint64_t offset, std::span<std::byte> bytes) const {
  if (content_) return content_->read_at(offset, bytes);
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) throw system_error("cannot read " + name_);
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

std::string File::read_first(size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read_at(0, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

void File::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw system_error("cannot write " + name_);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

std::optional<std::string> read_small_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace weft
