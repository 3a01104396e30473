// Which of the threads' time is waiting, and for what. A path needs only the waits that happened. A
// replay also needs those that a change would bring, so passes add them to the graph's.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "analysis/explain/graph/graph.h"
#include "analysis/explain/replay/script.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain::replay {

/// What a wait is for: a moment on a lane, or with none, on the clock.
struct Source {
  Moment moment;
  /// If a wait of no length lies at that very moment, whether this comes after it.
  bool follows_wait = false;
  Guess guess{};
};

/// From `since` to `until`, a thread did nothing but wait. If the two are equal, what it needed was
/// there already.
struct Wait {
  enum class Kind : uint8_t {
    kSleep,  // a thread or a timer ended it, which a wait around it explains better
    kNeed,   // for a task, a frame or room in a queue
    kLock,
    kWorker  // of a pool, for its next frame
  };

  Timestamp since;
  Timestamp until;
  Kind kind{};
  std::optional<Source> source;
  // Of a lock or a pool.
  ServerId server;
  Timestamp held_until;

  ThreadId waker() const {
    return kind == Kind::kSleep && source ? source->moment.lane.thread : ThreadId();
  }
};

/// The waits of the threads that a window's frames depend on.
struct Waits {
  Waits(const Index& index, const Graph& graph, Script& script);

  /// Of the window.
  auto units() const {
    return std::views::iota(window.first.index(), window.next.index()) |
           std::views::transform([](size_t position) { return UnitId(position); });
  }
  /// Those of a thread that end in that time. They must be sorted.
  std::span<Wait> ending_between(ThreadId thread, Timestamp from, Timestamp to);
  /// Takes effect with the next `sort`.
  void add(ThreadId thread, const Wait& wait);
  void sort();

  /// Calls `visit(row)` for each sleep of the thread that ends in that time.
  void for_each_sleep(ThreadId thread, Timestamp from, Timestamp to, auto visit) const {
    index.states.for_each_between(
        thread.index(), from, to, [&](Id<ThreadState> id, Timestamp, Timestamp) {
          const ThreadState row = index.trace.thread_states[id];
          if (index.state_of(row) == RunState::kAsleep && row.ts + row.dur <= to) visit(row);
        });
  }
  /// The sleep from which the thread went straight on to that moment, if it did.
  std::optional<ThreadState> sleep_before(ThreadId thread, Timestamp ts) const;
  bool has_states(ThreadId thread) const { return !index.states.all(thread.index()).empty(); }
  /// Whether the frame's thread was not there to begin it at that time.
  bool is_begun_elsewhere(UnitId id) const;
  /// Whether the program gave the frame's time, such as a sensor's.
  bool is_begin_given(UnitId id) const {
    return script.paced.contains(index.units[id].stream) && is_begun_elsewhere(id);
  }

  const Index& index;
  const Graph& graph;
  Script& script;
  const Window window;
  /// The runs that begin in the window, in order of time. A task with none has one of no engine.
  std::vector<TaskRun> runs;
  /// In order of `until`.
  std::map<ThreadId, std::vector<Wait>> of_thread;
  std::set<ThreadId> begin_threads;
  /// The threads that sleep until times on the clock.
  std::set<ThreadId> timekeepers;

 private:
  std::vector<std::pair<ThreadId, Wait>> added_;
};

// The passes, in the order in which they run.

/// Finds the threads that the frames depend on, and takes their waits from the graph.
void add_graph_waits(Waits& waits);
/// A sleep that no thread ends is either work, or a wait for a time on the clock.
void add_clock_waits(Waits& waits);
/// A full queue, or a limit on the frames in flight, that held some frames back holds for all.
void add_back_pressure(Waits& waits);
/// Slices that never overlap, and wake each other, hold one lock.
void add_locks(Waits& waits);
/// A thread waits for each frame that it takes up. In a pool, any worker that is free takes it.
void add_pickups(Waits& waits);
/// A branch whose result goes nowhere else is joined by the work that it ran beside.
void add_joins(Waits& waits);
/// A chance meeting with a thread that keeps its own time does not tie a free program to the clock.
void drop_chance_waits(Waits& waits);

}  // namespace weft::explain::replay
