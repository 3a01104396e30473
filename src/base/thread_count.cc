#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>

#include <cstdlib>

#include "base/error.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/units.h"

namespace weft {
namespace {

/// Each has batches in flight, and no analysis gains from more.
constexpr size_t kMostThreads = 32;

/// Under `ulimit -v`, each thread's stack and heap take addresses that the trace may need.
size_t threads_that_fit() {
  rlimit addresses{};
  getrlimit(RLIMIT_AS, &addresses);
  return std::clamp<rlim_t>(addresses.rlim_cur / (2 * kGiB), 1, kMostThreads);
}

size_t threads_wanted() {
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

}  // namespace

size_t thread_count() {
  static const size_t count = std::min(threads_wanted(), threads_that_fit());
  return count;
}

}  // namespace weft
