// Traces written as scripts. Times are in microseconds.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "analysis/explain/explanation.h"
#include "trace/builder.h"

namespace weft::test {

using Us = int64_t;

class Sketch;

/// A thread, which does one thing after another. Between them it sleeps.
class Actor {
 public:
  Actor(Sketch& sketch, ThreadId thread, uint32_t cpu)
      : thread(thread), cpu(cpu), sketch_(&sketch) {}

  /// Sleeps until `ts`, unless that has passed. With no waker, a timer ends the sleep.
  Actor& until(Us ts, const Actor* waker = nullptr);
  Actor& sleep(Us dur) { return until(now + dur); }
  Actor& block_on_io(Us dur);
  Actor& run(Us dur);
  /// A slice in which it runs.
  Actor& run(std::string_view slice, Us dur);
  /// It is runnable while `holder` has its CPU, or with none, while that is idle.
  Actor& wait_for_cpu(Us dur, const Actor* holder);

  Actor& in_slice(std::string_view name, const std::function<void()>& body);
  Actor& work_for(FrameId frame, const std::function<void()>& body);
  /// A turn that is one slice.
  Actor& work_for(FrameId frame, std::string_view slice, Us dur);

  FrameId begin(int64_t number, Us ts, Us deadline = 0, std::string_view stream = "camera");
  void end(FrameId frame);

  TaskId submit(std::string_view name, FrameId frame = {}, TaskKind kind = TaskKind::kCompute);
  /// Marks its wait for a task that has run, and knows of its end that much later.
  Actor& wait_for(TaskId task, Us lateness = 0);

  ThreadId thread;
  uint32_t cpu;
  Us now = 0;
  /// The share of its running time that the scheduler counts.
  double charged = 1;

 private:
  void add_state(std::string_view state, Us dur);

  Sketch* sketch_;
};

class Sketch {
 public:
  enum class Scheduler { kAll, kOwn, kNone };

  static Timestamp at(Us ts) { return Timestamp(kSecond + ts * kMicrosecond); }

  /// Threads of one process name are in one process.
  Actor& actor(std::string_view name, uint32_t cpu = 0, std::string_view process = "app");
  /// Runs a task on an engine of "npu", from `earliest` or as soon as that is free. Returns its
  /// end.
  Us run_task(TaskId task, Us earliest, Us dur, std::string_view engine = "core0");
  void add_operator(TaskId task, std::string_view name, Us ts, Us dur,
                    std::string_view engine = "core0");
  void add_loss(Us ts, Us dur, const Actor* thread = nullptr, bool kernel_only = false);

  StringId text(std::string_view bytes) { return builder.text(bytes); }
  Trace finish();

  Scheduler scheduler = Scheduler::kAll;
  TraceBuilder builder;

 private:
  std::deque<Actor> actors_;
  std::map<std::string, ProcessId, std::less<>> processes_;
  std::map<std::string, Us, std::less<>> free_at_;
};

/// The slow frames of the first stream, a line each: "20: compute resize +5000 (from 19)", with the
/// first cause's excess in microseconds.
std::string verdicts(const Trace& trace, const explain::Options& options = {});

}  // namespace weft::test
