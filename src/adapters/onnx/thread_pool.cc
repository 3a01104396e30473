#include "adapters/onnx/thread_pool.h"

#include <algorithm>
#include <optional>

#include "adapters/onnx/process_wide.h"
#include "adapters/onnx/runtime.h"
#include "adapters/onnx/sandbox.h"
#include "adapters/onnx/tiny_session.h"

namespace weft::onnx {

/// Runs a profiled operator on the thread that calls it.
class Sweeper {
 public:
  /// False if another thread is at it.
  bool try_sweep() {
    const pid_t process = getpid();
    if (user_.exchange(process) == process) return false;
    if (!session_ || session_->is_inherited() || sweeps_ == kSweepsPerSession) {
      session_.emplace(/*shares_pool=*/false);
      sweeps_ = 0;
    }
    session_->run();
    if (!profiles_single_runs) ++sweeps_;
    user_ = 0;
    return true;
  }

 private:
  /// A session's profile keeps what it has swept. Each new session waits for the last one's thread.
  static constexpr int kSweepsPerSession = 32;

  /// A lock that a forked child finds open.
  std::atomic<pid_t> user_ = 0;
  std::optional<TinySession> session_;
  int sweeps_ = 0;
};

namespace {

/// A parallel loop takes over 1 µs, and its note 8 bytes and some 40 ns to sweep.
constexpr int64_t kSweepAfterNs = 50 * kMillisecond;

[[gnu::tls_model("initial-exec")]] thread_local int64_t unswept_ns = 0;

/// Weak, so that we hold the environment no longer than the program's sessions do.
struct Shared {
  std::weak_ptr<Sweeper> sweeper;
  std::weak_ptr<ThreadPool> pool;
  bool pool_was_on = false;
};

}  // namespace

std::shared_ptr<ThreadPool> ThreadPool::of(const Settings& settings, bool expects_profiles) {
  if (settings.threads == 1 && !settings.shares_pool) return nullptr;
  const ProcessWide<Shared> shared;
  auto sweeper = shared->sweeper.lock();
  if (!sweeper) shared->sweeper = sweeper = std::make_shared<Sweeper>();
  if (!settings.shares_pool) return std::make_shared<ThreadPool>(sweeper, expects_profiles);

  if (auto pool = shared->pool.lock()) return pool;
  auto pool = std::make_shared<ThreadPool>(sweeper, false);
  pool->is_on_ = expects_profiles && TinySession(/*shares_pool=*/true).run();
  pool->needs_sweeps_ = shared->pool_was_on = shared->pool_was_on || pool->is_on_;
  shared->pool = pool;
  return pool;
}

bool ThreadPool::try_enter(bool is_profiled) {
  const int64_t step = is_profiled ? -1 : 1;
  for (int64_t count = under_way_; count * step >= 0;) {
    if (under_way_.compare_exchange_weak(count, count + step)) return true;
  }
  return false;
}

void ThreadPool::leave(bool is_profiled, bool succeeded) {
  if (is_profiled && succeeded) is_on_ = true;
  under_way_ += is_profiled ? 1 : -1;
}

void ThreadPool::sweep_if_due(const Run& run, bool was_profiled) {
  if (!needs_sweeps_) return;
  unswept_ns += run.end_ns - std::max(run.begin_ns, run.queued_until_ns);
  if (was_profiled && run.succeeded) unswept_ns = 0;
  if (unswept_ns < kSweepAfterNs) return;
  WEFT_SCOPE("onnx", WEFT_ONNX_OWN_SLICE);
  if (has_entered_sandbox() || sweeper_->try_sweep()) unswept_ns = 0;
}

}  // namespace weft::onnx
