#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "capture/stacks/allowance.h"
#include "capture/stacks/waiting_thread.h"

namespace weft::stacks {

/// Looks at threads in rounds, and copies the stack of each wait that it finds. That adds nothing
/// to their switches, and needs no privilege. It has a thread of its own, since the recorder's may
/// be kept waiting for longer than a wait lasts.
class WaitWatcher {
 public:
  /// It leaves time to be late for a wait of 20 ms, and is in step with no usual frame rate.
  static constexpr Duration kRoundPeriod = 13'700 * kMicrosecond;

  struct Sighting {
    uint32_t pid;
    uint32_t tid;
    Timestamp time;
    /// Nothing if the thread's wait is over. `time` is then when it was last seen in it.
    std::optional<WaitCopy> copy;
  };

  struct News {
    std::vector<Sighting> sightings;
    /// Of the thread that had the most, or of the average CPU if that is more.
    uint64_t switches = 0;
  };

  WaitWatcher(bool sees_kernel, size_t cpus, python::Interpreters& python);
  WaitWatcher(const WaitWatcher&) = delete;
  WaitWatcher& operator=(const WaitWatcher&) = delete;
  ~WaitWatcher();

  /// Until the thread ends. If it was added before, the wait that it is in is copied anew.
  void add(uint32_t pid, uint32_t tid);
  News take_news();

 private:
  /// A point at which a thread has waited, for how many rounds it last did, and at which look.
  struct Habit {
    WaitPoint point;
    uint32_t rounds = 0;
    uint64_t last_look = 0;
  };

  struct Thread {
    uint32_t pid;
    ThreadViewer viewer;
    std::optional<uint64_t> runs;
    Timestamp last_look;
    Timestamp last_run;
    uint64_t looks = 0;
    /// The latest first.
    std::array<Habit, 4> habits;
    /// Of the wait that it is in: how many rounds have found it, and how many found the last one
    /// there.
    uint32_t rounds = 0;
    uint32_t usual_rounds = 0;
    bool is_copied = false;

    void begin_wait(WaitPoint point);
  };

  void run();
  void admit(const std::vector<std::pair<uint32_t, uint32_t>>& newcomers, News& news);
  void make_round(News& news);
  /// False once it has gone.
  bool look(uint32_t tid, Thread& thread, News& news);
  void copy_wait(uint32_t tid, Thread& thread, News& news);

  python::Interpreters& python_;

  // Of its own thread alone.
  bool sees_kernel_;
  size_t cpus_;
  Allowance allowance_;
  std::map<uint32_t, Thread> threads_;
  uint32_t last_quiet_thread_ = 0;
  uint64_t all_switches_ = 0;
  size_t copies_left_ = 0;

  std::mutex mutex_;
  std::condition_variable end_signal_;
  bool must_end_ = false;
  std::vector<std::pair<uint32_t, uint32_t>> newcomers_;
  News news_;

  std::thread thread_;
};

}  // namespace weft::stacks
