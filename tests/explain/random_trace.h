#pragma once

#include <random>

#include "explain/sketch.h"
#include "trace/lock_facts.h"

namespace weft::test {

/// A pipeline of random shape, and then random damage: rows that no real program could produce.
class RandomTrace {
 public:
  explicit RandomTrace(uint32_t seed) : random_(seed) {
    sketch_.scheduler = static_cast<Sketch::Scheduler>(below(3));
    for (int64_t i = 0, count = 1 + below(5); i < count; ++i) {
      actors_.push_back(
          &sketch_.actor("t" + std::to_string(i), below(3), below(4) == 0 ? "other" : "app"));
    }
    const Us period = 1 + below(3000);
    for (int64_t number = 0, count = 1 + below(25); number < count; ++number)
      add_frame(number, number * period);
    for (int64_t i = below(4); i > 0; --i)
      sketch_.add_loss(below(50'000), below(5000), below(2) == 0 ? &any() : nullptr, below(3) == 0);
    if (below(2) == 0) damage();
    if (below(2) == 0) add_python();
  }

  Trace finish() { return sketch_.finish(); }

 private:
  int64_t below(size_t limit) { return static_cast<int64_t>(random_() % limit); }
  Us span() { return below(4) == 0 ? 0 : below(1000); }
  Actor& any() { return *actors_[below(actors_.size())]; }

  void act(Actor& actor, FrameId frame, int depth) {
    switch (below(depth < 3 ? 9 : 6)) {
      case 0: actor.run(span()); break;
      case 1: actor.until(actor.now + span(), below(2) == 0 ? &any() : nullptr); break;
      case 2: actor.wait_for_cpu(span(), below(3) == 0 ? nullptr : &any()); break;
      case 3: actor.block_on_io(span()); break;
      case 4: actor.now += span(); break;
      case 5: add_task(actor, frame); break;
      case 6:
        actor.work_for(frames_[below(frames_.size())], [&] { act(actor, frame, depth + 1); });
        break;
      default:
        actor.in_slice("s" + std::to_string(below(4)), [&] {
          for (int64_t i = below(4); i > 0; --i) act(actor, frame, depth + 1);
        });
    }
  }

  void add_task(Actor& actor, FrameId frame) {
    const TaskId task =
        actor.submit("k" + std::to_string(below(2)), below(4) == 0 ? FrameId() : frame);
    const std::string engine = "core" + std::to_string(below(2));
    for (int64_t i = 1 + below(2); i > 0; --i) {
      const Us end = sketch_.run_task(task, actor.now + span(), span(), engine);
      if (below(2) == 0) sketch_.add_operator(task, "op", end - span(), span(), engine);
    }
    if (below(3) == 0)
      sketch_.builder.add(TaskDep{task, TaskId(below(sketch_.builder.table<Task>().size()))});
    if (below(4) == 0) sketch_.builder.add(TaskFrame{task, frames_[below(frames_.size())]});
    if (below(3) != 0) any().wait_for(task, span());
  }

  void add_frame(int64_t number, Us ts) {
    const FrameId frame = frames_.emplace_back(
        any().begin(number, ts, below(2) * 500, below(5) == 0 ? "audio" : "camera"));
    Actor* last = &any().until(ts);
    for (int64_t stage = below(4); stage > 0; --stage) {
      last = &any().until(last->now, last);
      last->work_for(frame, [&] {
        for (int64_t i = 1 + below(4); i > 0; --i) act(*last, frame, 0);
      });
    }
    if (below(10) != 0) last->end(frame);
    if (below(10) == 0) sketch_.builder.at<&Frame::status>(frame) = FrameStatus::kDropped;
  }

  /// Frames that come back to a thread are coroutines then. The events fit nothing else.
  void add_python() {
    TraceBuilder& builder = sketch_.builder;
    builder.add(Metadata{.name = sketch_.text("python"), .upid = builder[any().thread].upid});
    const auto add_slice = [&](std::string_view category, std::string_view name) {
      builder.add(Slice{.ts = Sketch::at(below(30'000)),
                        .dur = 5 * span() * kMicrosecond,
                        .name = sketch_.text(name),
                        .category = sketch_.text(category),
                        .track_id = builder.track_of(any().thread)});
    };
    for (int64_t i = below(60); i > 0; --i) {
      const char* const lock = below(4) == 0 ? "cache" : "GIL";
      add_slice(lock_facts::kWaitCategory, lock);
      add_slice("python", below(2) == 0 ? "gc" : "import x");
      builder.add(Instant{Sketch::at(below(30'000)), sketch_.text(lock),
                          sketch_.text(lock_facts::kReleaseCategory),
                          builder.track_of(any().thread)});
    }
  }

  template <auto column, typename Row>
  void spoil(const Table<Row>& table, auto value) {
    for (int i = 0; i < 3 && !table.empty(); ++i)
      sketch_.builder.at<column>(Id<Row>(below(table.size()))) = value();
  }

  void damage() {
    const auto moment = [&] { return Sketch::at(below(30'000)); };
    spoil<&ThreadState::ts>(sketch_.builder.table<ThreadState>(), moment);
    spoil<&Sched::ts>(sketch_.builder.table<Sched>(), moment);
    spoil<&Sched::charged_ns>(sketch_.builder.table<Sched>(), [] { return 0; });
    spoil<&Slice::ts>(sketch_.builder.table<Slice>(), moment);
    spoil<&Slice::incomplete>(sketch_.builder.table<Slice>(), [] { return 1; });
    spoil<&FrameScope::ts>(sketch_.builder.table<FrameScope>(), moment);
    spoil<&TaskRun::ts>(sketch_.builder.table<TaskRun>(), moment);
    spoil<&TaskRun::task_id>(sketch_.builder.table<TaskRun>(), [] { return TaskId(); });
    spoil<&Task::submit_ts>(sketch_.builder.table<Task>(), [] { return MaybeTime(); });
    spoil<&Task::wait_ts>(sketch_.builder.table<Task>(), [] { return MaybeTime(); });
    spoil<&Task::done_ts>(sketch_.builder.table<Task>(), moment);
    spoil<&Frame::end_utid>(sketch_.builder.table<Frame>(), [] { return ThreadId(); });
    sketch_.builder.add(
        Clock{sketch_.text("timer"), {}, below(2) == 0 ? MaybeInt() : span() * kMicrosecond});
    for (int i = 0; i < 5; ++i)
      sketch_.builder.add(
          Interrupt{moment(), span() * kMicrosecond, static_cast<uint32_t>(below(3))});
  }

  std::mt19937 random_;
  Sketch sketch_;
  std::vector<Actor*> actors_;
  std::vector<FrameId> frames_;
};

/// Leaves a trace whose frames have to be guessed.
inline void forget_frames(Trace& trace) {
  trace.frames = {};
  trace.frame_scopes = {};
  trace.task_frames = {};
  std::ranges::fill(trace.tasks.column<&Task::frame_id>(), FrameId());
  std::ranges::fill(trace.slices.column<&Slice::frame_id>(), FrameId());
}

}  // namespace weft::test
