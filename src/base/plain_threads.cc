// base/parallel.h, with threads that last for one call. The Python package uses it, so that its
// host is left with no thread of ours and can fork. So do builds with TSan, which cannot see how
// Debian's TBB orders its threads.
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/job.h"
#include "base/parallel.h"

namespace weft {
namespace {

/// Runs `share` on up to that many threads, of which this is one. It must not throw.
void run_on_threads(size_t threads, const std::function<void()>& share) {
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < threads) {
      helpers.emplace_back([&share, job = Job::current()] {
        Job::set_current(job);
        share();
      });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do
  }
  share();
}

/// Null if `step` succeeds.
std::exception_ptr failure_of(auto step) {
  try {
    stop_if_asked();
    step();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Each thread carries one batch at a time through all three steps.
struct Pipeline {
  size_t places;
  const std::function<bool(size_t)>& take;
  const std::function<void(size_t)>& work;
  const std::function<void(size_t)>& join;

  std::mutex taking;
  size_t taken = 0;
  std::atomic<bool> has_more = true;

  std::mutex joining;
  std::condition_variable has_joined;
  size_t joined = 0;
  std::exception_ptr first_failure;

  /// Returns false if there was none left.
  bool carry_batch() {
    std::unique_lock lock(taking);
    if (!has_more) return false;
    const size_t number = taken++;
    const size_t place = number % places;
    bool exists = false;
    std::exception_ptr failure = failure_of([&] { exists = take(place); });
    if (!exists) has_more = false;
    lock.unlock();

    if (exists) failure = failure_of([&] { work(place); });

    lock = std::unique_lock(joining);
    has_joined.wait(lock, [&] { return joined == number; });
    if (!first_failure) first_failure = failure;
    if (exists && !first_failure) first_failure = failure_of([&] { join(place); });
    if (first_failure) has_more = false;
    ++joined;
    has_joined.notify_all();
    return true;
  }
};

}  // namespace

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  run_on_threads(std::min(count, thread_count()), [&] {
    for (size_t index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) {
      failures[index] = failure_of([&] { work(index); });
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_pipeline_in(size_t places, const std::function<bool(size_t)>& take,
                     const std::function<void(size_t)>& work,
                     const std::function<void(size_t)>& join) {
  Pipeline pipeline{places, take, work, join};
  // One more than there are cores, since some wait for their turn to join.
  const size_t threads = thread_count() == 1 ? 1 : std::min(places, thread_count() + 1);
  run_on_threads(threads, [&] {
    while (pipeline.carry_batch()) {
    }
  });
  if (pipeline.first_failure) std::rethrow_exception(pipeline.first_failure);
}

}  // namespace weft
