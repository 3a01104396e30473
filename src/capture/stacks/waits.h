#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "capture/stacks/stack_writer.h"

namespace weft::stacks {

/// The waits that threads are in. Each is written when it ends, since only then is it known to be
/// long enough to matter.
class Waits {
 public:
  /// Shorter ones are left out.
  static constexpr Duration kShortest = 100 * kMicrosecond;
  /// One as long as this counts as a lost sample if it has no stack.
  static constexpr Duration kLong = 10 * kMillisecond;

  /// A better stack that was read after the switch. It counts if the thread still waited then.
  struct LateStack {
    Timestamp time;
    Stack stack;
  };

  explicit Waits(StackWriter& writer) : writer_(writer) {}

  // By perf's records. A stack is taken at each switch, a moment before the switch's own record,
  // and may be offered several switches ahead.
  void offer_stack(uint32_t tid, Timestamp time, Stack stack, std::optional<LateStack> late = {});
  void leave_cpu(uint32_t tid, Timestamp time, bool is_preempted);

  /// By a look at a thread that is waiting at `time`.
  void begin(uint32_t tid, Timestamp time, Stack stack);
  /// The thread was still waiting at `time`, and no longer does.
  void end(uint32_t tid, Timestamp time);
  void end_all(Timestamp time);
  void forget(uint32_t tid, Timestamp time);

  /// Whether the thread is in a wait whose stack was lost, or nothing is known of it.
  bool lacks_stack(uint32_t tid) const;
  /// Writes the waits that go on, for a snapshot or a recording that is cut short: each when it is
  /// new, and again when it has lasted twice as long.
  void write_unended(Timestamp time);

 private:
  struct Offer {
    Timestamp time;
    Stack stack;
    std::optional<LateStack> late;
  };

  struct Thread {
    std::deque<Offer> offers;
    std::optional<Timestamp> waits_since;
    std::optional<Stack> stack;
    std::optional<LateStack> late;
    Duration written_length = 0;
    bool was_seen_by_look = false;

    /// For a wait that has lasted until `time`.
    const Stack& best_stack(Timestamp time) const {
      return late && late->time <= time ? late->stack : *stack;
    }
  };

  void end(uint32_t tid, Thread& thread, Timestamp time);

  StackWriter& writer_;
  std::unordered_map<uint32_t, Thread> threads_;
};

}  // namespace weft::stacks
