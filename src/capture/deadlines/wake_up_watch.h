#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/rhythm/choice.h"
#include "capture/system/system_source.h"
#include "capture/system/thread_table.h"

namespace weft {

/// Finds the frames of the recorded program's regular threads while it runs, as explain will, and
/// reports those that miss the deadline. It keeps only the last sleeps of each living thread.
class WakeUpWatch {
 public:
  static bool is_wanted(const SystemContext& context);
  WakeUpWatch(const SystemContext& context, ThreadTable& table);

  // The scheduler's events, in order of time. `waker` is 0 unless it is a thread.
  void take_cpu(Timestamp ts, uint32_t tid, int16_t priority);
  void leave_cpu(Timestamp ts, uint32_t tid, char state);
  void wake(Timestamp ts, uint32_t tid, uint32_t waker);
  /// Events are missing from here on.
  void lose_sight(Timestamp until);

  /// All events before `time` have come.
  void check(Timestamp time);

 private:
  struct Watched {
    rhythm::Sleeper sleeper;
    bool is_subject = false;
    /// Of its sleeps: how many have been cut into frames, and after how many to learn again.
    size_t taken = 0;
    size_t learn_at = 0;
    Timestamp learnt;
    /// Rises each time that it shows a rhythm, and falls each time that it does not.
    int trust = 0;
    std::optional<rhythm::Cutter> cutter;
    rhythm::Loop loop;
    bool has_just_missed = false;
  };

  struct Miss {
    rhythm::Loop loop;
    rhythm::Frame frame;
    ThreadName name;
    bool continues = false;
  };

  Watched& find(uint32_t tid);
  static void learn(Watched& thread);
  void cut(uint32_t tid, Watched& thread, Timestamp time);

  Duration deadline_;
  std::function<void(const Trigger&)> report_miss_;
  DeadlineTrigger& trigger_;
  ThreadTable& table_;
  std::unordered_map<uint32_t, Watched> threads_;
  std::vector<Miss> misses_;
  Timestamp blind_until_;
};

}  // namespace weft
