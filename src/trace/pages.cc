#include "trace/pages.h"

#include <sys/mman.h>

#include <bit>
#include <new>

#include "base/units.h"

namespace weft {

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Pages::grow_to(size_t bytes) {
  if (bytes <= size_) return;
  // Page faults are otherwise a third of the time to load a trace.
  constexpr size_t kHugePage = 2 * kMiB;
  const bool is_huge = bytes >= kHugePage / 2;
  bytes = is_huge ? (bytes + kHugePage - 1) / kHugePage * kHugePage : std::bit_ceil(bytes);
#ifdef __SANITIZE_THREAD__
  const bool is_new = true;  // TSan does not follow mremap, and takes a reused address for a race
#else
  // Small pages that are in use would not become a huge one, so those are copied.
  const bool is_new = data_ == nullptr || (is_huge && size_ < kHugePage);
#endif
  void* data =
      is_new ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
             : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (is_huge) madvise(data, bytes, MADV_HUGEPAGE);
  if (is_new && data_ != nullptr) {
    if (!is_unused(array_of<std::byte>(size_))) std::memcpy(data, data_, size_);
    munmap(data_, size_);
  }
  data_ = data;
  size_ = bytes;
}

}  // namespace weft
