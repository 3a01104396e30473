// A program with a loop and no marks, as a script. Times are in microseconds.
#pragma once

#include <fmt/core.h>

#include <random>

#include "explain/sketch.h"
#include "trace/machine_facts.h"

namespace weft::test {

enum class Timer {
  kCatchesUp,  // clock_nanosleep until the next period, even if that has passed
  kSkips,      // a timerfd, or cyclictest
  kRelative,   // usleep(period)
  kRemainder   // usleep(period - work)
};

class LoopSketch {
 public:
  LoopSketch() {
    sketch.builder.add(Metadata{sketch.text(machine_facts::kAttachedKey), sketch.text("1"),
                                sketch.builder[loop.thread].upid});
  }

  /// `actor` waits for each period, and then does `body`. The next timer is late by `lateness`.
  void play(Actor& actor, Timer timer, int frames, const std::function<void(int)>& body) {
    actor.run(10);
    for (int number = 0; number < frames; ++number) {
      next += period;
      while (timer == Timer::kSkips && next < actor.now) next += period;
      if (timer == Timer::kRelative) next = actor.now + period;
      actor.until(next + std::exchange(lateness, 0) + jitter(20));
      if (timer == Timer::kRemainder) next = actor.now;
      body(number);
    }
    if (rests) rest(actor);
  }

  /// The trace ends during this sleep.
  void rest(Actor& actor) {
    sketch.builder.add(
        ThreadState{Sketch::at(actor.now), 100 * kMicrosecond, actor.thread, sketch.text("S")});
  }

  /// Each frame works, and frame 40 then does `mishap`.
  void play(Timer timer, const std::function<void()>& mishap = [] {}) {
    play(loop, timer, 100, [&](int number) {
      loop.run(work);
      if (number == 40) mishap();
      loop.run(10);
    });
  }

  Us jitter(Us most) { return static_cast<Us>(random() % most); }

  /// "loop 100: 40 preempted hog 25ms", with each stream's frames, and how long its late ones took.
  std::string explain(const explain::Options& options = {}) {
    if (trace.threads.empty()) trace = sketch.finish();
    const explain::Explanation explanation(trace, options);
    const explain::Units& units = explanation.index().units;
    std::string text;
    for (const explain::Stream& stream : explanation.streams()) {
      text += fmt::format("{}{} {}:", text.empty() ? "" : "; ", units.name_of(stream.name),
                          stream.frames);
      for (const explain::SlowFrame& frame : stream.slow) {
        text +=
            fmt::format(" {} {} {} {}ms", units[frame.unit].number, name_of(frame.cause.blame.kind),
                        culprit_of(trace, frame.cause.activity),
                        (units[frame.unit].dur + kMillisecond / 2) / kMillisecond);
      }
    }
    return text;
  }

  Sketch sketch;
  Actor& loop = sketch.actor("loop");
  Actor& other = sketch.actor("other", 1);
  Actor& hog = sketch.actor("hog", 0, "hog");
  Us period = 10'000;
  Us work = 2000;
  /// When the last period began.
  Us next = 0;
  Us lateness = 0;
  bool rests = true;
  Trace trace;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the tests must repeat
};

}  // namespace weft::test
