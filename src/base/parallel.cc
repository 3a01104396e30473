#include "base/parallel.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <exception>
#include <system_error>
#include <thread>

namespace weft {
namespace {

/// TBB shares out the work among threads that we start, since it ends the process if it cannot
/// start one of its own.
class Pool {
 public:
  explicit Pool(int threads) : arena_(threads, threads) {
    arena_.initialize();
    try {
      while (std::ssize(helpers_) + 1 < threads) {
        // While a thread waits for a group, it takes on the arena's work.
        helpers_.emplace_back([this] { arena_.execute([this] { lifetime_.wait(); }); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do
    }
  }
  ~Pool() {
    keep_waiting_ = {};
    helpers_.clear();
  }

  void run(const std::function<void()>& work) { arena_.execute(work); }

 private:
  tbb::task_arena arena_;
  tbb::task_group lifetime_;
  tbb::task_handle keep_waiting_ = lifetime_.defer([] {});
  std::vector<std::jthread> helpers_;
};

Pool& pool() {
  static Pool only(static_cast<int>(thread_count()));
  return only;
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

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  // A small input does not wait for threads to start.
  if (count == 1) work(0);
  if (count <= 1) return;
  std::vector<std::exception_ptr> failures(count);
  pool().run([&] {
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
  pool().run([&] {
    tbb::parallel_pipeline(places, tbb::make_filter<void, size_t>(serial_in_order, take_next) &
                                       tbb::make_filter<size_t, size_t>(parallel, work_on) &
                                       tbb::make_filter<size_t, void>(serial_in_order, join_next));
  });
}

}  // namespace weft
