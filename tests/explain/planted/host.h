#pragma once

#include <atomic>
#include <mutex>

#include "accelerator.h"
#include "queues.h"

namespace planted {

/// The host's work on a frame, and all that can get in its way.
class Host {
 public:
  /// Starts another process, so it must come before any thread.
  explicit Host(Accelerator& accelerator);

  /// Two slices, `resize` and `normalise`.
  void preprocess(const Frame& frame);
  /// A slice in which nothing is ever planted.
  void work(const char* name, int64_t ns);

  /// From now on, the lock in `normalise` is taken by timed waits, and held for its work.
  void use_interpreter() { uses_interpreter_ = true; }

  bool has_real_time() const { return has_real_time_; }
  /// Whether some work has used more of a CPU than was asked for, since the last call.
  bool has_run_long() { return has_run_long_.exchange(false); }

 private:
  /// Someone who acts on request.
  struct Actor {
    Semaphore asked;
    Semaphore answered;
    Plant plant;
    std::atomic<bool> is_busy = false;

    void ask(const Plant& what);
  };

  void run_neighbour();
  void keep_house();
  void spend(int64_t ns);
  void yield_to(Actor& hog, const Plant& plant);
  void write_through(int64_t ns) const;

  Accelerator& accelerator_;
  Actor* neighbour_ = nullptr;
  Actor audio_;
  Actor housekeeper_;
  pid_t neighbour_id_ = 0;
  std::atomic<pid_t> audio_id_ = 0;
  std::mutex cache_;
  TimedLock interpreter_;
  bool uses_interpreter_ = false;
  int file_ = -1;
  bool has_real_time_ = false;
  std::atomic<bool> has_run_long_ = false;
};

}  // namespace planted
