#include "diff/simulation.h"

#include <cmath>
#include <random>
#include <stdexcept>

namespace weft::test {
namespace {

class Simulator {
 public:
  explicit Simulator(const Simulation& plan) : plan_(plan), random_(plan.seed) {}

  Trace run() && {
    for (int number = 0; number < plan_.frames; ++number) add_frame(number);
    plan_.amend(builder_);
    return std::move(builder_).finish();
  }

 private:
  /// Nearly normal. The library's distributions differ from one implementation to the next.
  double noise() {
    double sum = 0;
    for (int term = 0; term < 12; ++term) sum += static_cast<double>(random_()) / 0x1p32;
    return sum - 6;
  }

  void add_frame(int number) {
    drift_ = 0.97 * drift_ + 0.243 * noise();  // keeps a variance of 1
    const Timestamp begin = now_;
    const FrameId frame =
        plan_.marks_frames
            ? builder_.add(Frame{
                  builder_.text("camera"), number, begin, {}, plan_.deadline, {}, thread_, thread_})
            : FrameId();
    now_ += 2 * plan_.gap;
    add_operators(frame);
    const Duration wait = plan_.wait(number);
    if (!plan_.wait_state.empty()) {
      builder_.add(ThreadState{begin, now_ - begin, thread_, builder_.text("Running")});
      builder_.add(ThreadState{now_, wait, thread_, builder_.text(plan_.wait_state)});
    }
    now_ += wait;
    builder_.add(
        Slice{begin + plan_.gap, now_ - begin - plan_.gap, builder_.text("infer"), {}, track_});
    if (frame) builder_.at<&Frame::dur>(frame) = now_ - begin;
    if (frame && plan_.has_frame_scopes)
      builder_.add(FrameScope{begin, now_ - begin, track_, frame});
    now_ += plan_.gap;
    if (begin + plan_.period > now_) {
      builder_.add(Slice{now_, begin + plan_.period - now_, builder_.text("idle"), {}, track_});
      now_ = begin + plan_.period;
    }
  }

  void add_operators(FrameId frame) {
    const Timestamp submitted = now_;
    TaskId task;
    for (const Operator& step : plan_.operators) {
      const double machine =
          std::log(plan_.slowness) + plan_.wander * drift_ + plan_.jitter * noise();
      const Duration dur =
          std::llround(step.microseconds * us * std::exp(step.sensitivity * machine));
      const StringId name = builder_.text(step.name);
      if (plan_.place == Place::kKernels) {
        task = add_task(name, frame, submitted);
        add_run(task, now_, dur);
      } else if (plan_.place == Place::kTaskOperators) {
        if (!task) task = add_task(builder_.text("network"), frame, submitted);
        builder_.add(
            Slice{.ts = now_, .dur = dur, .name = name, .track_id = engine_, .task_id = task});
      } else {
        builder_.add(Slice{now_, dur, name, {}, track_});
      }
      now_ += dur + plan_.gap;
    }
    if (!task) return;
    if (plan_.place == Place::kTaskOperators) add_run(task, submitted, now_ - submitted);
    builder_.at<&Task::wait_ts>(task) = submitted;
    builder_.at<&Task::wait_utid>(task) = thread_;
    builder_.at<&Task::done_ts>(task) = now_;
  }

  TaskId add_task(StringId name, FrameId frame, Timestamp submitted) {
    return builder_.add(Task{.name = name, .frame_id = frame, .submit_ts = submitted});
  }

  void add_run(TaskId task, Timestamp ts, Duration dur) {
    builder_.add(TaskRun{task, builder_.text("npu"), builder_.text("core"), ts, dur, engine_});
  }

  const Simulation& plan_;
  std::mt19937 random_;
  TraceBuilder builder_;
  const ThreadId thread_ = builder_.add_thread({.name = builder_.text("main")});
  const TrackId track_ = builder_.track_of(thread_);
  const TrackId engine_ = builder_.engine_track(builder_.text("npu"), builder_.text("core"));
  Timestamp now_{kSecond};
  double drift_ = 0;
};

}  // namespace

Trace Simulation::run() const { return Simulator(*this).run(); }

diff::Diff gate(const Simulation& before, Simulation after) {
  after.seed += 1000;
  return diff::compare(before.run(), after.run(), 0.05);
}

const diff::Comparison& find(const diff::Diff& diff, diff::Measure measure, std::string_view name) {
  for (const diff::Comparison& comparison : diff.comparisons) {
    if (comparison.measure == measure && comparison.name == name) return comparison;
  }
  throw std::out_of_range("no comparison of " + std::string(name));
}

}  // namespace weft::test
