// A loop of frames on one thread, for tests that plant what the machine did in them.
#pragma once

#include <gtest/gtest.h>

#include "explain/sketch.h"

namespace weft::test {

class MachineSketch : public testing::Test {
 protected:
  /// Frames begin every `period_`. `body(is_planted)` is the slice "infer", and frame 10 is the
  /// planted one.
  void loop(const std::function<void(bool)>& body) {
    for (int number = 0; number < 20; ++number) {
      const FrameId frame = main_.until(number * period_).begin(number, main_.now);
      main_.work_for(frame, [&] { main_.in_slice("infer", [&] { body(number == 10); }); });
      main_.end(frame);
    }
  }

  void add_counter(std::string_view category, std::string_view name, Us ts, int64_t value,
                   CpuId cpu = {}, ProcessId process = {}) {
    TraceBuilder& builder = sketch_.builder;
    const TrackId track =
        builder.counter_track(process, sketch_.text(category), sketch_.text(name));
    builder.at<&Track::cpu>(track) = cpu;
    builder.add(Counter{Sketch::at(ts), track, value});
  }

  /// Sets a cell of the row of `sched` that was added last.
  template <auto member>
  void set_in_last_run(auto value) {
    sketch_.builder.at<member>(Id<Sched>(sketch_.builder.table<Sched>().size() - 1)) = value;
  }

  std::string verdict() { return verdicts(trace()); }
  /// Of the first cause of the first slow frame.
  std::string_view evidence() {
    const explain::Explanation explanation(trace(), {});
    return name_of(explanation.streams().front().slow.at(0).cause.activity.evidence);
  }

  Sketch sketch_;
  Actor& main_ = sketch_.actor("main");
  Actor& hog_ = sketch_.actor("logrotate", 0, "logrotate");
  Us period_ = 200'000;

 private:
  const Trace& trace() { return trace_ ? *trace_ : trace_.emplace(sketch_.finish()); }

  std::optional<Trace> trace_;
};

}  // namespace weft::test
