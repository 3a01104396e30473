#include "adapters/onnx/budget.h"

#include <algorithm>

#include "adapters/onnx/run_limit.h"

namespace weft::onnx {
namespace {

/// Profiles may take a twentieth of the time.
constexpr int64_t kTimePerCredit = 20;
/// What a burst of runs can spend at once, after a rest.
constexpr int64_t kMostCreditNs = 3 * kMillisecond;
/// Until a profile has been measured.
constexpr int64_t kFirstPriceNs = 500 * kMicrosecond;
/// The runtime keeps about 1.5 kB for each, until the run ends.
constexpr size_t kMostOperators = 10'000;

std::atomic<int64_t> budgets = 0;

}  // namespace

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
  if (operators > kMostOperators) is_too_large_ = true;
  // The lesser of the last two, since a thread that was preempted measures too much.
  price_ns_ = std::min(cost_ns, last_cost_ns_.exchange(cost_ns));
}

void Budget::note_run(const Run& run) { earn(run.end_ns - earned_until_ns_.exchange(run.end_ns)); }

void Budget::earn(int64_t time_ns) {
  credit_ns_ += std::min(time_ns / kTimePerCredit, kMostCreditNs - credit_ns_);
}

}  // namespace weft::onnx
