// The first profiled operator switches on the profiler of its intra-op thread pool, for good. That
// has two dangers:
// - An unprofiled operator that is using the pool just then fails, or crashes.
// - From then on, each parallel loop leaves a note with the thread that called it. Only a profiled
//   operator on that thread, of any pool, sweeps those away.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "adapters/onnx/run.h"
#include "adapters/onnx/settings.h"

namespace weft::onnx {

class Sweeper;

/// What we know of the profiler of one pool. Threads may use it at once.
class ThreadPool {
 public:
  /// The pool of a session that is about to be made; null if it has none. The environment's pool is
  /// switched on before its first session or never, since only then is it surely idle.
  static std::shared_ptr<ThreadPool> of(const Settings& settings, bool expects_profiles);

  ThreadPool(std::shared_ptr<Sweeper> sweeper, bool expects_profiles)
      : sweeper_(std::move(sweeper)), wants_early_start_(expects_profiles) {}

  bool is_on() const { return is_on_; }
  /// True once, if profiles are expected. A recording that starts later may find no idle moment.
  bool wants_early_start() { return wants_early_start_ && wants_early_start_.exchange(false); }

  /// Until it is on, the runs under way must be all profiled, or none. False if the other kind is.
  bool try_enter(bool is_profiled);
  void leave(bool is_profiled, bool succeeded);

  /// A profile of ours may have switched it on.
  void note_profile() { needs_sweeps_ = true; }
  /// After every run, on the thread that ran it.
  void sweep_if_due(const Run& run, bool was_profiled);

 private:
  std::shared_ptr<Sweeper> sweeper_;
  std::atomic<bool> wants_early_start_;
  std::atomic<bool> is_on_ = false;
  std::atomic<bool> needs_sweeps_ = false;
  /// Counts down for profiled runs, and up for others.
  std::atomic<int64_t> under_way_ = 0;
};

}  // namespace weft::onnx
