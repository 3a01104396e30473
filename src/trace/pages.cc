#include "trace/pages.h"

#include <sys/mman.h>

#include <new>

#include "base/units.h"

namespace weft {

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Pages::grow_to(size_t bytes) {
  if (bytes <= size_) return;
  void* data = data_ == nullptr ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) throw std::bad_alloc();
  data_ = data;
  size_ = bytes;
  // Page faults are otherwise a third of the time to load a trace.
  if (bytes >= 4 * kMiB) madvise(data_, size_, MADV_HUGEPAGE);
}

}  // namespace weft
