#include "explain/sketch.h"

#include <fmt/core.h>

namespace weft::test {

void Actor::add_state(std::string_view state, Us dur) {
  if (sketch_->scheduler != Sketch::Scheduler::kNone) {
    sketch_->builder.add(ThreadState{.ts = Sketch::at(now),
                                     .dur = dur * kMicrosecond,
                                     .utid = thread,
                                     .state = sketch_->text(state),
                                     .cpu = state[0] == 'R' ? CpuId(cpu) : CpuId()});
  }
  now += dur;
}

Actor& Actor::until(Us ts, const Actor* waker) {
  if (ts <= now) return *this;
  add_state("S", ts - now);
  if (sketch_->scheduler != Sketch::Scheduler::kAll) return *this;
  // A wake-up that takes no time keeps the scripts' sums simple.
  sketch_->builder.add(
      ThreadState{.ts = Sketch::at(now) - 1,
                  .dur = 1,
                  .utid = thread,
                  .state = sketch_->text("R"),
                  .waker_utid = waker != nullptr ? waker->thread : ThreadId(),
                  .cpu = CpuId(cpu),
                  .woken_by = waker != nullptr ? WakeSource::kThread : WakeSource::kInterrupt});
  --sketch_->builder.at<&ThreadState::dur>(
      Id<ThreadState>(sketch_->builder.table<ThreadState>().size() - 2));
  return *this;
}

Actor& Actor::block_on_io(Us dur) {
  add_state("D", dur);
  return *this;
}

Actor& Actor::run(Us dur) {
  if (sketch_->scheduler != Sketch::Scheduler::kNone) {
    const auto counted = static_cast<Duration>(charged * static_cast<double>(dur * kMicrosecond));
    sketch_->builder.add(Sched{.ts = Sketch::at(now),
                               .dur = dur * kMicrosecond,
                               .cpu = cpu,
                               .utid = thread,
                               .charged_ns = counted});
  }
  add_state(kRunningState, dur);
  return *this;
}

Actor& Actor::run(std::string_view slice, Us dur) {
  return in_slice(slice, [&] { run(dur); });
}

Actor& Actor::wait_for_cpu(Us dur, const Actor* holder) {
  if (sketch_->scheduler == Sketch::Scheduler::kAll) {
    sketch_->builder.add(Sched{.ts = Sketch::at(now),
                               .dur = dur * kMicrosecond,
                               .cpu = cpu,
                               .utid = holder != nullptr ? holder->thread : ThreadId()});
  }
  add_state(kRunnableState, dur);
  return *this;
}

Actor& Actor::in_slice(std::string_view name, const std::function<void()>& body) {
  const SliceId slice = sketch_->builder.add(Slice{.ts = Sketch::at(now),
                                                   .name = sketch_->text(name),
                                                   .category = sketch_->text("dnn"),
                                                   .track_id = sketch_->builder.track_of(thread)});
  body();
  sketch_->builder.at<&Slice::dur>(slice) = Sketch::at(now) - sketch_->builder[slice].ts;
  return *this;
}

Actor& Actor::work_for(FrameId frame, const std::function<void()>& body) {
  const Us start = now;
  body();
  sketch_->builder.add(FrameScope{Sketch::at(start), (now - start) * kMicrosecond,
                                  sketch_->builder.track_of(thread), frame});
  return *this;
}

Actor& Actor::work_for(FrameId frame, std::string_view slice, Us dur) {
  return work_for(frame, [&] { run(slice, dur); });
}

FrameId Actor::begin(int64_t number, Us ts, Us deadline, std::string_view stream) {
  return sketch_->builder.add(
      Frame{.stream = sketch_->text(stream),
            .number = number,
            .ts = Sketch::at(ts),
            .deadline_ns = deadline != 0 ? deadline * kMicrosecond : MaybeInt(),
            .begin_utid = thread});
}

void Actor::end(FrameId frame) {
  TraceBuilder& builder = sketch_->builder;
  builder.at<&Frame::dur>(frame) = Sketch::at(now) - builder[frame].ts;
  builder.at<&Frame::end_utid>(frame) = thread;
}

TaskId Actor::submit(std::string_view name, FrameId frame, TaskKind kind) {
  return sketch_->builder.add(Task{.name = sketch_->text(name),
                                   .kind = kind,
                                   .upid = sketch_->builder[thread].upid,
                                   .frame_id = frame,
                                   .create_ts = Sketch::at(now),
                                   .submit_ts = Sketch::at(now),
                                   .create_utid = thread,
                                   .submit_utid = thread});
}

Actor& Actor::wait_for(TaskId task, Us lateness) {
  TraceBuilder& builder = sketch_->builder;
  builder.at<&Task::wait_ts>(task) = Sketch::at(now);
  until((*builder[task].finish_ts - Sketch::at(0)) / kMicrosecond + lateness);
  builder.at<&Task::done_ts>(task) = Sketch::at(now);
  builder.at<&Task::wait_utid>(task) = builder.at<&Task::done_utid>(task) = thread;
  return *this;
}

Actor& Sketch::actor(std::string_view name, uint32_t cpu, std::string_view process) {
  const auto [entry, is_new] = processes_.try_emplace(std::string(process));
  if (is_new) entry->second = builder.add(Process{870 + std::ssize(processes_) - 1, text(process)});
  const ThreadId thread =
      builder.add_thread({entry->second, 900 + std::ssize(actors_), text(name)});
  return actors_.emplace_back(*this, thread, cpu);
}

Us Sketch::run_task(TaskId task, Us earliest, Us dur, std::string_view engine) {
  Us& free_at = free_at_[std::string(engine)];
  const Us start = std::max(earliest, free_at);
  free_at = start + dur;
  builder.add(TaskRun{task, text("npu"), text(engine), at(start), dur * kMicrosecond,
                      builder.engine_track(text("npu"), text(engine))});
  builder.at<&Task::finish_ts>(task) = at(free_at);
  return free_at;
}

void Sketch::add_operator(TaskId task, std::string_view name, Us ts, Us dur,
                          std::string_view engine) {
  builder.add(Slice{.ts = at(ts),
                    .dur = dur * kMicrosecond,
                    .name = text(name),
                    .track_id = builder.engine_track(text("npu"), text(engine)),
                    .task_id = task});
}

void Sketch::add_loss(Us ts, Us dur, const Actor* thread, bool kernel_only) {
  builder.add(Loss{.ts = at(ts),
                   .dur = dur * kMicrosecond,
                   .reason = kernel_only ? LossReason::kKernelOverrun : LossReason::kBufferFull,
                   .utid = thread != nullptr ? thread->thread : ThreadId(),
                   .kernel_only = kernel_only});
}

Trace Sketch::finish() {
  if (scheduler == Scheduler::kOwn) builder.add(Metadata{text(kSchedulerScopeKey), text("own")});
  return std::move(builder).finish();
}

std::string verdicts(const Trace& trace, const explain::Options& options) {
  const explain::Explanation explanation(trace, options);
  const explain::Units& units = explanation.index().units;
  std::string text;
  for (const explain::SlowFrame& frame : explanation.streams().front().slow) {
    const explain::Cause& cause = frame.cause;
    text += fmt::format("{}: {} {} +{}", units[frame.unit].number, name_of(cause.blame.kind),
                        culprit_of(trace, cause.activity),
                        (cause.excess + kMicrosecond / 2) / kMicrosecond);
    text +=
        cause.origin == frame.unit ? "\n" : fmt::format(" (from {})\n", units[cause.origin].number);
  }
  return text;
}

}  // namespace weft::test
