#include "device/mapped_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/units.h"
#include "device/region.h"

namespace weft::device {
namespace {

thread_local sigjmp_buf* volatile way_out = nullptr;

/// Memory that has gone, with its device or the end of its file, raises SIGBUS.
void catch_bus_errors() {
  struct sigaction action{};
  action.sa_flags = SA_NODEFER;
  action.sa_handler = [](int number) {
    if (way_out != nullptr) siglongjmp(*way_out, 1);
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  sigaction(SIGBUS, &action, nullptr);
}

/// A bus takes only whole, aligned accesses, which memcpy does not promise.
template <typename Unit>
void copy_units(const std::byte* from, std::byte* to, size_t size, bool is_read) {
  for (size_t at = 0; at < size; at += sizeof(Unit)) {
    Unit unit = 0;
    if (is_read) {
      unit = *reinterpret_cast<const volatile Unit*>(from + at);
      std::memcpy(to + at, &unit, sizeof unit);
    } else {
      std::memcpy(&unit, from + at, sizeof unit);
      *reinterpret_cast<volatile Unit*>(to + at) = unit;
    }
  }
}

bool copy_or_fail(const std::byte* from, std::byte* to, size_t size, bool is_read) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    way_out = nullptr;
    return false;
  }
  way_out = &here;
  const bool is_wide = (reinterpret_cast<uintptr_t>(is_read ? from : to) | size) % 8 == 0;
  (is_wide ? copy_units<uint64_t> : copy_units<uint32_t>)(from, to, size, is_read);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  way_out = nullptr;
  return true;
}

struct FileKind {
  /// A PCI resource is one too, but reading its registers may have effects.
  bool has_size = false;
  bool is_ordinary = false;
  /// There, the offset of a mapping chooses among the device's maps.
  bool is_uio = false;
};

FileKind kind_of(const File& file) {
  struct stat status{};
  struct statfs system{};
  if (fstat(file.descriptor(), &status) != 0 || fstatfs(file.descriptor(), &system) != 0)
    throw system_error("cannot open " + file.name());
  const std::string maps =
      fmt::format("/sys/dev/char/{}:{}/maps", major(status.st_rdev), minor(status.st_rdev));
  return {S_ISREG(status.st_mode), S_ISREG(status.st_mode) && system.f_type != SYSFS_MAGIC,
          S_ISCHR(status.st_mode) && access(maps.c_str(), F_OK) == 0};
}

Error no_region(const std::string& path, std::optional<uint64_t> offset) {
  return Error(fmt::format("{} holds no Weft region{}; has its firmware called weft_region_init?",
                           path, offset ? fmt::format(" at offset {:#x}", *offset) : ""));
}

}  // namespace

MappedMemory::MappedMemory(const std::string& path, std::optional<uint64_t> offset,
                           std::optional<uint64_t> size, Access access)
    // With O_SYNC, /dev/mem is not cached.
    : file_(File::open(path, (access == kControl ? O_RDWR : O_RDONLY) | O_SYNC | O_NONBLOCK)),
      given_offset_(offset),
      given_size_(size),
      access_(access) {
  const FileKind kind = kind_of(file_);
  if (!offset) offset = kind.is_ordinary ? find_region(file_, 0) : 0;
  if (!offset || (kind.has_size && *offset + format::kLineBytes > file_.size()))
    throw no_region(path, offset);
  if (*offset % sizeof(format::Word) != 0)
    throw Error(fmt::format("the offset {:#x} in {} is not a multiple of 8", *offset, path));

  struct flock lock{.l_type = F_WRLCK, .l_start = static_cast<off_t>(*offset), .l_len = 1};
  if (access == kControl && fcntl(file_.descriptor(), F_OFD_SETLK, &lock) != 0 && errno == EAGAIN)
    throw Error(path + " is being traced by another weft record or weft serve");

  catch_bus_errors();
  map(*offset, format::kLineBytes, access);
  const auto header = load<format::RegionHeader>(0);
  munmap(mapping_.data(), mapping_.size());
  if (!is_sound(header, path)) throw no_region(path, offset);
  const uint64_t room =
      std::min(size.value_or(UINT64_MAX), kind.has_size ? file_.size() - *offset : UINT64_MAX);
  if (header.bytes() > room) {
    throw Error(fmt::format("the region in {} takes {} bytes, but only {} are there", path,
                            format_count(header.bytes()), format_count(room)));
  }
  map(*offset, kind.has_size || size ? room : header.bytes(), access);
}

void MappedMemory::map(uint64_t offset, uint64_t size, Access access) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t start = kind_of(file_).is_uio ? 0 : offset / page * page;
  const size_t length = offset - start + size;
  void* const base = mmap(nullptr, length, PROT_READ | (access == kControl ? PROT_WRITE : 0),
                          MAP_SHARED, file_.descriptor(), static_cast<off_t>(start));
  if (base == MAP_FAILED) throw system_error("cannot map " + file_.name());
  mapping_ = {static_cast<std::byte*>(base), length};
  region_ = mapping_.data() + (offset - start);
  size_ = size;
}

MappedMemory::~MappedMemory() { munmap(mapping_.data(), mapping_.size()); }

bool MappedMemory::is_replaced() const {
  struct stat ours{};
  struct stat named{};
  return fstat(file_.descriptor(), &ours) == 0 && stat(file_.name().c_str(), &named) == 0 &&
         (ours.st_dev != named.st_dev || ours.st_ino != named.st_ino);
}

bool MappedMemory::reopen() {
  try {
    MappedMemory fresh(file_.name(), given_offset_, given_size_, access_);
    std::swap(file_, fresh.file_);
    std::swap(mapping_, fresh.mapping_);
    region_ = fresh.region_;
    size_ = fresh.size_;
    return true;
  } catch (const Error&) {
    return false;
  }
}

void MappedMemory::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (offset + bytes.size() > size_ ||
      !copy_or_fail(region_ + offset, bytes.data(), bytes.size(), true)) {
    std::ranges::fill(bytes, std::byte{0});
  }
}

void MappedMemory::write(uint64_t offset, std::span<const std::byte> bytes) const {
  if (offset + bytes.size() <= size_)
    copy_or_fail(bytes.data(), region_ + offset, bytes.size(), false);
}

}  // namespace weft::device
