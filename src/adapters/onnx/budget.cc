#include "adapters/onnx/budget.h"

#include <unistd.h>

#include <algorithm>

#include "adapters/onnx/run_limit.h"
#include "adapters/onnx/runtime.h"
#include "adapters/onnx/stdio_file.h"

namespace weft::onnx {
namespace {

/// Profiles may take a twentieth of the time.
constexpr int64_t kTimePerCredit = 20;
/// What a burst of runs can spend at once, after a rest.
constexpr int64_t kMostCreditNs = 3 * kMillisecond;
/// Until a profile has been measured.
constexpr int64_t kFirstPriceNs = 500 * kMicrosecond;
/// Each adds 4 to 6 µs to a profiled run.
constexpr uint64_t kMostOperators = 750;
/// An operator's entry lists every thread of the pool. So many double its cost.
constexpr uint64_t kThreadsPerOperator = 16;

uint64_t count_cores() {
  const StdioFile smt(std::fopen("/sys/devices/system/cpu/smt/active", "re"));
  return std::max(sysconf(_SC_NPROCESSORS_ONLN) / (smt && std::fgetc(smt.get()) == '1' ? 2 : 1),
                  1L);
}

std::atomic<int64_t> budgets = 0;

}  // namespace

uint64_t weigh(uint64_t operators, const Settings& settings) {
  const uint64_t threads = settings.threads > 0 ? settings.threads : count_cores();
  return operators + operators * (threads - 1) / kThreadsPerOperator;
}

std::optional<Gap> obstacle_to_profiles(std::optional<uint64_t> operators, const Settings& settings,
                                        const ThreadPool* pool) {
  if (settings.shares_pool && !pool->is_on()) return Gap::kSharedPool;
  if (run_limit()) return std::nullopt;
  if (!operators) return Gap::kUncountable;
  if (*operators > kMostOperators) return Gap::kTooManyOperators;
  // We never get to run on its threads, and so cannot sweep them.
  if (settings.is_parallel && pool != nullptr) return Gap::kParallelExecutor;
  // Nor can we sweep without a session of our own.
  if (!shares_environment && pool != nullptr) return Gap::kOldModule;
  return std::nullopt;
}

Budget::Budget()
    : credit_ns_(kMostCreditNs), price_ns_(kFirstPriceNs), last_cost_ns_(kFirstPriceNs) {
  ++budgets;
}

Budget::~Budget() { --budgets; }

std::optional<Gap> Budget::admit() {
  if (const auto limit = run_limit()) {
    return runs_++ < *limit ? std::nullopt : std::optional(Gap::kRunLimit);
  }
  if (is_too_large_) return Gap::kTooManyOperators;
  // The time between its runs belongs to all sessions.
  const int64_t begin_ns = now_ns();
  earn((begin_ns - earned_until_ns_.exchange(begin_ns)) / budgets);
  if (credit_ns_ < 0) return Gap::kOverBudget;
  credit_ns_ -= price_ns_;
  return std::nullopt;
}

void Budget::note_cost(size_t operators, int64_t cost_ns) {
  // The runtime may have made several of one node.
  if (operators > kMostOperators) is_too_large_ = true;
  // A thread that was preempted measures too much. So it is the lesser of the last two, and it
  // rises by steps, since on a busy machine that often befalls both.
  price_ns_ = std::min({cost_ns, last_cost_ns_.exchange(cost_ns), 2 * price_ns_.load()});
}

void Budget::note_run(const Run& run) { earn(run.end_ns - earned_until_ns_.exchange(run.end_ns)); }

void Budget::earn(int64_t time_ns) {
  credit_ns_ += std::min(time_ns / kTimePerCredit, kMostCreditNs - credit_ns_);
}

}  // namespace weft::onnx
