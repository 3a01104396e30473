#include "base/parallel.h"

#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

#include <cstdlib>
#include <exception>

#include "base/error.h"
#include "base/number.h"

namespace weft {
namespace {

/// Each has batches in flight, and no analysis gains from more.
constexpr size_t kMostThreads = 32;

size_t choose_thread_count() {
  const char* wish = std::getenv("WEFT_THREADS");
  if (wish == nullptr || *wish == '\0') {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return kMostThreads;
    return std::min<size_t>(CPU_COUNT(&cpus), kMostThreads);
  }
  const size_t count = parse_as<size_t>(wish).value_or(0);
  if (count == 0 || count > kMostThreads) {
    throw UsageError(
        fmt::format("WEFT_THREADS is \"{}\"; use a number from 1 to {}", wish, kMostThreads));
  }
  return count;
}

tbb::task_arena& pool() {
  static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                         thread_count());
  static tbb::task_arena arena(static_cast<int>(thread_count()));
  return arena;
}

template <typename Step>
void keep_failure(std::exception_ptr& failure, Step step) {
  try {
    if (!failure) step();
  } catch (...) {
    failure = std::current_exception();
  }
}

}  // namespace

size_t thread_count() {
  static const size_t count = choose_thread_count();
  return count;
}

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  // A small input does not wait for threads to start.
  if (count == 1) work(0);
  if (count <= 1) return;
  std::vector<std::exception_ptr> failures(count);
  pool().execute([&] {
    tbb::parallel_for(size_t{0}, count,
                      [&](size_t index) { keep_failure(failures[index], [&] { work(index); }); });
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_pipeline_in(size_t places, const std::function<bool(size_t)>& take,
                     const std::function<void(size_t)>& work,
                     const std::function<void(size_t)>& join) {
  // Likewise, the first batch goes alone.
  if (!take(0)) return;
  work(0);
  join(0);
  if (!take(0)) return;

  // Batches leave in the order in which they came, so the oldest place is always the free one.
  std::vector<std::exception_ptr> failures(places);
  size_t taken = 0;
  bool has_more = true;
  const auto take_next = [&](tbb::flow_control& flow) {
    const size_t place = taken % places;
    if (taken++ != 0 && has_more) {
      has_more = false;
      keep_failure(failures[place], [&] { has_more = take(place); });
    }
    if (!has_more && !failures[place]) flow.stop();
    return place;
  };
  const auto work_on = [&](size_t place) {
    keep_failure(failures[place], [&] { work(place); });
    return place;
  };
  const auto join_next = [&](size_t place) {
    if (failures[place]) std::rethrow_exception(failures[place]);
    join(place);
  };
  using enum tbb::filter_mode;
  pool().execute([&] {
    tbb::parallel_pipeline(places, tbb::make_filter<void, size_t>(serial_in_order, take_next) &
                                       tbb::make_filter<size_t, size_t>(parallel, work_on) &
                                       tbb::make_filter<size_t, void>(serial_in_order, join_next));
  });
}

}  // namespace weft
