#include "base/parallel.h"

namespace weft {

size_t thread_count() { return 1; }

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  for (size_t index = 0; index < count; ++index) work(index);
}

void run_pipeline_in(size_t /*places*/, const std::function<bool(size_t)>& take,
                     const std::function<void(size_t)>& work,
                     const std::function<void(size_t)>& join) {
  while (take(0)) {
    work(0);
    join(0);
  }
}

}  // namespace weft
