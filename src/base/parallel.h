// Work on every core that the process may use, or on WEFT_THREADS of them. No result may depend on
// how many there are, so cut work into pieces by its size alone.
//
// parallel.cc has the pool. weft-agent links serial.cc instead, and leaves a board's cores to the
// programs on it. The Python package links plain_threads.cc.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace weft {

size_t thread_count();

/// Calls `work` for each number below `count`, in any order. If some throw, the lowest one's
/// exception comes out.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

/// Calls `work(begin, end)` for runs of `step` numbers, which together are all below `count`.
template <typename Work>
void in_parallel_runs(size_t count, size_t step, Work work) {
  in_parallel((count + step - 1) / step,
              [&](size_t run) { work(run * step, std::min(count, (run + 1) * step)); });
}

/// `run_pipeline`, for batches that are known by their place among `places`.
void run_pipeline_in(size_t places, const std::function<bool(size_t)>& take,
                     const std::function<void(size_t)>& work,
                     const std::function<void(size_t)>& join);

/// Passes batches through three steps, until `take` returns false. `take` sees one batch at a time,
/// in order, and so does `join`. `work` sees several at once, while those two go on with others.
/// A batch is used again as it was left, so that it keeps its buffers. An exception comes out when
/// all batches before its own are joined.
template <typename Batch, typename Take, typename Work, typename Join>
void run_pipeline(Take take, Work work, Join join) {
  std::vector<Batch> batches(2 * thread_count());
  run_pipeline_in(
      batches.size(), [&](size_t place) { return take(batches[place]); },
      [&](size_t place) { work(batches[place]); }, [&](size_t place) { join(batches[place]); });
}

}  // namespace weft
