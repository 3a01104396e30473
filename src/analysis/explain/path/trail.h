#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"

namespace weft::explain {

/// Something that may be why a step took longer than it does in a typical frame. It can claim the
/// step's excess and no more, so it does no harm where the step took its usual time.
struct Lead {
  uint32_t step = 0;
  /// An earlier frame: whatever delayed it before `until`, and lasted beyond `since`.
  UnitId ahead;
  Timestamp since = kMinTimestamp;
  Timestamp until;
  /// Or something that went on meanwhile. Its `dur` is the most that it explains.
  Step meanwhile;
};

/// A unit's path, as it grows backward in time. Steps can only be added at its early end, so they
/// always cover the time that was walked exactly once.
class Trail {
 public:
  Trail(const Index& index, std::deque<Waiter>& waiters) : index(index), waiters(waiters) {}

  void restart(UnitId of, Timestamp from) {
    unit = of;
    now_ = from;
    waiter = {};
    steps_.clear();
    leads_.clear();
  }

  /// How far back the walk has come.
  Timestamp now() const { return now_; }

  /// Covers the time back to `from`, if there is any.
  void add(Timestamp from, Activity activity) {
    if (from >= now_) return;
    if (steps_.size() == kBatch && take_steps) flush();
    activity.waiter = waiter;
    steps_.push_back({from, now_ - from, activity});
    now_ = from;
  }
  void add_unknown(Timestamp from, Doubt doubt, ThreadId thread = {}) {
    add(from, {.doubt = doubt, .thread = thread});
  }

  /// These are about the step that was added last.
  const Step& last() const { return steps_.back(); }
  void suspect_frame(UnitId ahead, Timestamp since = kMinTimestamp) {
    leads_.push_back({last_position(), ahead, since, last().ts + last().dur});
  }
  void suspect(const Step& meanwhile) {
    if (meanwhile.dur > 0) leads_.push_back({.step = last_position(), .meanwhile = meanwhile});
  }

  void flush() {
    take_steps();
    steps_.clear();
    leads_.clear();
  }

  /// Since the last flush, the latest first.
  std::span<const Step> steps() const { return steps_; }
  std::span<const Lead> leads() const { return leads_; }

  const Index& index;
  std::deque<Waiter>& waiters;
  UnitId unit;
  /// Who waits for the thread that is being walked, if the walk will return to it.
  const Waiter* waiter = nullptr;
  /// A path may have millions of steps. If this is set, it reads them a batch at a time.
  std::function<void()> take_steps;

 private:
  static constexpr size_t kBatch = 256;

  uint32_t last_position() const { return static_cast<uint32_t>(steps_.size() - 1); }

  Timestamp now_;
  std::vector<Step> steps_;
  std::vector<Lead> leads_;
};

/// Where a walk goes on: on a thread, in a task, or with neither, where it was.
struct Place {
  ThreadId thread;
  TaskId task;

  explicit operator bool() const { return thread || task; }
};

}  // namespace weft::explain
