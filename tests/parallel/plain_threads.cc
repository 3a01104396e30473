// base/parallel.h for builds with TSan, which cannot see how Debian's TBB orders its threads.
#include <atomic>
#include <cstdlib>
#include <exception>
#include <thread>

#include "base/parallel.h"

namespace weft {

size_t thread_count() {
  const char* wish = std::getenv("WEFT_THREADS");
  return wish != nullptr ? std::max(1UL, std::strtoul(wish, nullptr, 10)) : 2;
}

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  {
    std::vector<std::jthread> threads(std::min(count, thread_count()));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (size_t index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) {
          try {
            work(index);
          } catch (...) {
            failures[index] = std::current_exception();
          }
        }
      });
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

/// In each round, one batch is joined, up to two are worked on, and one is taken, all at once.
void run_pipeline_in(size_t places, const std::function<bool(size_t)>& take,
                     const std::function<void(size_t)>& work,
                     const std::function<void(size_t)>& join) {
  size_t taken = 0;
  size_t worked = 0;
  size_t joined = 0;
  for (bool has_more = true; has_more || joined < taken;) {
    std::vector<std::function<void()>> steps;
    const bool has_room = taken - joined < places;
    if (joined < worked) steps.emplace_back([&, place = joined++ % places] { join(place); });
    if (taken - worked >= 2 || !has_more || !has_room) {
      for (; worked < taken; ++worked) {
        steps.emplace_back([&, place = worked % places] { work(place); });
      }
    }
    if (has_more && has_room) {
      steps.emplace_back([&] { taken += (has_more = take(taken % places)) ? 1 : 0; });
    }
    in_parallel(steps.size(), [&](size_t step) { steps[step](); });
  }
}

}  // namespace weft
