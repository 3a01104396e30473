#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/explain/clock_errors.h"
#include "analysis/explain/functions/stacks.h"
#include "analysis/explain/lane.h"
#include "analysis/explain/losses.h"
#include "analysis/explain/machine.h"
#include "analysis/explain/options.h"
#include "analysis/explain/pipelines/elements.h"
#include "analysis/explain/python/await_places.h"
#include "analysis/explain/stated_locks.h"
#include "analysis/explain/thresholds.h"
#include "analysis/explain/units.h"
#include "trace/query/interludes.h"
#include "trace/query/thread_states.h"

namespace weft::explain {

/// Threads of one role that do the same work for frames.
struct Stage {
  StringId name;  // of its slice; none if it has none
  std::vector<ThreadId> threads;
};

/// A thread's wait for a task, as the program marked it.
struct TaskWait {
  Timestamp ts;
  Timestamp end;
  TaskId task;
};

/// A turn or task of a unit, and its end.
struct Work {
  Timestamp end;
  TurnId turn;
  TaskId task;
};

/// A unit's work, in order of its ends: a part of a list, or one turn that is in no list.
class WorkList {
 public:
  explicit WorkList(std::span<const Work> listed) : listed_(listed.data()), size_(listed.size()) {}
  explicit WorkList(const Work& only) : only_(only), size_(1) {}

  const Work* begin() const { return listed_ != nullptr ? listed_ : &only_; }
  const Work* end() const { return begin() + size_; }
  size_t size() const { return size_; }

  WorkList ended_by(Timestamp ts) const {
    WorkList ended = *this;
    ended.size_ = std::ranges::upper_bound(*this, ts, {}, &Work::end) - begin();
    return ended;
  }

 private:
  const Work* listed_ = nullptr;
  Work only_;
  size_t size_;
};

/// Whether an error of the clocks is too small to change what took the time in a span this long.
constexpr bool is_negligible(Duration error, Duration span) {
  return error <= span / kNegligibleError;
}

/// A trace, arranged for questions about what went on at a moment. It takes linear time to build,
/// and any number of threads may ask at once.
class Index {
 public:
  /// A pool with more members than this is searched only in part.
  static constexpr size_t kLargestPool = 64;
  static constexpr size_t kMostCpus = 4096;

  Index(const Trace& trace, const Options& options);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  /// Whether the trace is worth the time that it takes to start threads.
  bool is_large() const;
  /// Calls `job` for each number below `count`, on all cores if the trace is large.
  void for_each_job(size_t count, const std::function<void(size_t)>& job) const;

  Timeline<Slice>::Stretch slice_at(ThreadId thread, Timestamp ts) const {
    return slices.at(track_of(thread).index(), ts);
  }
  /// The same, or a collection or an import within that.
  Timeline<Slice>::Stretch slice_or_interlude_at(ThreadId thread, Timestamp ts) const;
  /// The slice that is blamed for that moment. For nested imports, it is the outermost.
  Timeline<Slice>::Stretch place_at(ThreadId thread, Timestamp ts) const {
    return interludes_.empty() ? slice_at(thread, ts) : place_among_interludes(thread, ts);
  }
  TrackId track_of(ThreadId thread) const { return units.all.track_of(thread); }
  WorkList work_of(UnitId unit) const {
    const TurnId turn(unit.index());
    const bool is_one_turn = unit && !lists_work_ && units.turns[turn].thread;
    return is_one_turn ? WorkList(Work{turns.end_of(turn), turn}) : WorkList(work_[unit.index()]);
  }
  TurnId turn_for(UnitId unit, ThreadId thread, Timestamp ts) const;
  bool works_for(TaskId task, UnitId unit) const {
    return std::ranges::binary_search(units.of_task[task.index()], unit);
  }
  /// Whether `other` is an earlier frame of the same stream, and has a path of its own.
  bool is_ahead(UnitId other, UnitId unit) const {
    return other && other < unit && units[other].stream == units[unit].stream &&
           units[other].status != FrameStatus::kIncomplete;
  }
  /// The last of the task's frames that is ahead of `unit`.
  UnitId frame_ahead(TaskId task, UnitId unit) const;

  /// What keeps the engine of `run` busy just before `ts`. Engines that never run at the same time
  /// are taken to share whatever drives them.
  Timeline<TaskRun>::Stretch blocker_of(const TaskRun& run, Timestamp ts) const {
    const auto serial = serial_devices_.find(run.device);
    return serial == serial_devices_.end() ? engine_runs.at(run.track_id.index(), ts)
                                           : serial_runs_.at(serial->second, ts);
  }
  /// The part of a slice in which its thread slept, and not for a task.
  Duration time_idle(const Slice& slice) const;
  /// The first process whose name differs from this one's in trailing digits at most.
  ProcessId first_namesake(ProcessId process) const {
    return process ? first_namesakes_[process.index()] : process;
  }

  /// The same for threads whose names differ only in a serial number; 0 for none.
  uint32_t role_of(ThreadId thread) const { return thread ? roles_[thread.index()] : 0; }
  size_t stage_number(TurnId turn) const { return units.turns[turn].stage; }
  const Stage& stage_of(TurnId turn) const { return stages[stage_number(turn)]; }
  /// Whether it works for frames, or runs a device's tasks.
  bool is_in_pipeline(ThreadId thread) const { return thread && in_pipeline_[thread.index()]; }
  bool runs_python(ThreadId thread) const {
    const ProcessId process = thread ? trace.threads[thread].upid : ProcessId();
    return process && python_processes[process.index()];
  }
  bool has_run_on(ThreadId thread, size_t cpu) const {
    return (cpus_used_[thread.index()] >> (cpu % 64) & 1) != 0;
  }
  /// Whether lost events may hide what the lane did in that time, or what it waited for.
  bool has_lost(Lane lane, Timestamp from, Timestamp to) const {
    return losses.may_hide(lane, from, to);
  }
  /// By how much the times of two lanes may be off against each other.
  Duration error_between(Lane one, Lane other) const {
    return clock_errors.size_of(clock_errors.between(one, other));
  }

  const Trace& trace;
  StateReader state_of;
  InterludeReader interlude_of{trace};
  StatedLocks locks{trace};
  Stacks stacks{trace};
  Elements elements{trace};
  /// Whether the scheduler's events are of all threads, with their wake-ups.
  bool sees_all_threads = false;
  size_t cpu_count = 0;

  Timeline<Slice> slices;  // by track, without interludes
  Units units;
  Timeline<Turn> turns;  // by thread
  std::vector<Stage> stages;
  std::vector<bool> python_processes;
  Buckets<AwaitPlace> await_places;  // by unit
  Buckets<Timestamp> loop_polls;     // by thread

  /// Without those of `misaligned`.
  StateTimeline states;
  /// The threads whose scheduler states line up too badly with their own events to be of use.
  std::vector<ThreadId> misaligned;
  // Only paths ask about CPUs, so without units these may be empty.
  Timeline<Sched> sched;           // by CPU
  Timeline<Interrupt> interrupts;  // by CPU
  Machine machine;

  Timeline<TaskRun> engine_runs;  // by track
  Timeline<TaskRun> task_runs;    // these by task
  Timeline<Slice> operators;
  Timeline<Stall> stalls;
  Timeline<TaskScope> task_scopes;
  Buckets<TaskId> dependencies;
  Timeline<TaskScope> thread_task_scopes;  // by track
  Buckets<TaskWait> task_waits;            // by thread, in order of their ends
  std::map<StringId, std::vector<TrackId>> engines_of_device;
  std::map<StringId, std::vector<TrackId>> engines_of_task_name;
  /// The threads that wake a device's waiters. Where the device is the CPU, they do its work.
  std::map<StringId, std::vector<ThreadId>> servants_of_device;
  /// The names of tasks that the host learns of at once, though it marks no wait.
  std::set<StringId> watched_tasks;

  ClockErrors clock_errors;
  Losses losses;
  Timeline<Loss> thread_losses;  // by thread; under the key after the last, those of no one thread
  Timeline<Loss> kernel_losses;  // under key 0

 private:
  void choose_units(const Options& options);
  void index_threads();
  void index_slices();
  Timeline<Slice>::Stretch place_among_interludes(ThreadId thread, Timestamp ts) const;
  void drop_misaligned_states();
  void index_kernel();
  void index_tasks();
  void index_waits();
  void index_losses();
  void index_work();
  void index_crowds();
  template <typename Member>
  static void join_pool(std::vector<Member>& pool, Member member) {
    if (pool.size() < kLargestPool && std::ranges::find(pool, member) == pool.end())
      pool.push_back(member);
  }

  // These are in habits.cc.
  void find_stages();
  void find_servants();
  void guess_servants();
  void find_drivers();
  void find_serial_devices();
  void find_watched_tasks();

  /// Collections and imports, by track.
  Timeline<Slice> interludes_;
  /// A slice that made no task has no work but its own turn.
  bool lists_work_ = false;
  Buckets<Work> work_;  // by unit
  /// By a key for each unit and thread: the turns, if another begins within one of them.
  Timeline<Turn> outer_turns_;
  std::map<std::pair<UnitId, ThreadId>, size_t> outer_turn_keys_;
  /// Of each task with several frames, those that have a path, by stream and then in order.
  Buckets<UnitId> frames_by_stream_;
  std::vector<uint32_t> roles_;
  std::vector<bool> in_pipeline_;
  std::vector<uint64_t> cpus_used_;
  std::vector<ProcessId> first_namesakes_;
  std::map<StringId, size_t> serial_devices_;
  Timeline<TaskRun> serial_runs_;
};

/// "infer" for "infer12".
std::string_view role_name(std::string_view thread_name);

}  // namespace weft::explain
