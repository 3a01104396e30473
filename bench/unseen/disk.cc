#include "disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "system.h"

namespace unseen {
namespace {

// Long reads into huge pages, so that only a twentieth of their time is spent on the CPU.
constexpr ssize_t kFileSize = 8 << 20;

int file = -1;
void* buffer = nullptr;

}  // namespace

void prepare_disk() {
  file = open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
  require(file >= 0, "make a file for direct I/O in this folder");
  buffer = std::aligned_alloc(kFileSize, kFileSize);
  require(buffer != nullptr, "allocate a buffer");
  madvise(buffer, kFileSize, MADV_HUGEPAGE);
  std::memset(buffer, 1, kFileSize);
  require(write(file, buffer, kFileSize) == kFileSize && fdatasync(file) == 0, "write to the disk");
}

void read_disk() { require(pread(file, buffer, kFileSize, 0) == kFileSize, "read from the disk"); }

}  // namespace unseen
