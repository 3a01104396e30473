// The walk that makes a path: which edge it follows at each moment.
#pragma once

#include "analysis/explain/graph/graph.h"
#include "analysis/explain/path/trail.h"
#include "analysis/explain/path/waiters.h"

namespace weft::explain {

/// Each function takes the trail back to `floor`, unless an edge leads to other work of the frame's
/// own. Then it returns that lane, and the path goes on there for good. An edge to anything else is
/// followed only as far back as the wait began, since before that it held up nothing.
class PathFinder {
 public:
  PathFinder(const Graph& graph, Trail& trail)
      : graph_(graph), trail_(trail), index_(trail.index), trace_(index_.trace) {}

  void follow(Lane lane, Timestamp floor);
  /// For a frame that ends on no thread.
  void follow_last_work(Timestamp floor);

 private:
  /// The last edges by which the frame, and the rest of its batch, came to a thread.
  struct HandOver {
    const Edge* frame = nullptr;
    const Edge* batch = nullptr;
  };

  /// Edges that lead in a circle say nothing, so one state of the thread is taken as it is.
  void step_out_of_circle(ThreadId thread, Timestamp floor);

  // These are in thread_edges.cc.
  Lane along_thread(ThreadId thread, Timestamp floor);
  HandOver find_hand_over(ThreadId thread) const;
  /// With `has_arrived`, the frame has been waiting for this thread to take it ever since `floor`.
  Lane between_turns(ThreadId thread, Timestamp floor, bool has_arrived);
  /// The edges into the thread up to the trail's end, with those of a wait that is still going on.
  /// It is not known just when polling began, so a path that comes upon it is taken to be earlier.
  std::span<const Edge> waits_of(ThreadId thread) const;
  /// `work` says whose thread it is, and for which frame that works. The frame may have been in
  /// the thread's queue since it `arrived`.
  Lane through_waits(const Activity& work, Timestamp floor, Timestamp arrived = kMaxTimestamp);
  /// Covers a wait for a thread that is in the chain already, and so would lead in a circle. False
  /// if the edge is to be followed as any other.
  bool cut_circle(const Edge& edge, Timestamp floor, const Activity& work);
  /// What a thread did while it was in the frame's way. Unlike in a queue, the frame would have
  /// waited for that work whether or not it was late itself.
  void through_work(Activity work, Timestamp floor);
  void wait_for_work(const Edge& edge, ThreadId thread, Timestamp floor);
  /// Each part of the wait goes to the thread that held the lock then.
  void through_lock_wait(const Edge& edge, Timestamp floor, const Activity& work);
  /// A holder may be preempted between its release and the wake-up that it then gives.
  void while_lock_is_free(const Edge& edge, Timestamp floor, const Activity& work);
  Lane through_await(const Edge& await, Timestamp floor);
  Lane cross_to_thread(const Edge& edge, Timestamp floor);

  // These are in task_edges.cc.
  Lane cross_to_task(const Edge& edge, Timestamp floor, Timestamp arrived);
  Lane along_task(TaskId task, Timestamp floor);
  void through_run(const TaskRun& run, Timestamp floor);
  /// What made that rank late may have been over before this one began to wait.
  void wait_for_other_rank(const Edge& edge, Timestamp floor);
  Lane before_first_run(const TaskRun& run, Timestamp floor);
  /// The last to arrive after `since`, unless it is merely ahead in the same engine's queue.
  const Edge* last_dependency(const TaskRun& run, Timestamp since) const;

  void rest_on(const Edge& edge) {
    trail_.evidence = std::max(trail_.evidence, evidence_of(edge.rule));
  }

  /// Calls `explain_wait`, whose steps name the edge's thread as one that waits for them.
  Lane while_waiting(const Edge& edge, Timestamp floor, auto explain_wait) {
    const ThreadId thread = edge.to.lane.thread;
    if (trail_.now() <= floor) return {};
    if (chain_length_ == kLongestChain) {
      trail_.add_unknown(floor, Doubt::kMissingData, thread);
      return {};
    }
    const Waiter* const outer = trail_.waiter;
    const Evidence outer_evidence = trail_.evidence;
    if (thread) {
      // A thread waits in one place at a time, so this replaces what the chain had for it.
      const Waiter* const earlier = find_waiter(outer, thread);
      trail_.waiters.emplace_back(waiter_at(index_, edge, trail_.now())).next =
          earlier != nullptr ? earlier->next : outer;
      trail_.waiter = &trail_.waiters.back();
    }
    rest_on(edge);
    ++chain_length_;
    const Lane own = explain_wait();
    --chain_length_;
    trail_.waiter = outer;
    if (!own) trail_.evidence = outer_evidence;
    return own;
  }

  const Graph& graph_;
  Trail& trail_;
  const Index& index_;
  const Trace& trace_;
  int chain_length_ = 0;
};

}  // namespace weft::explain
