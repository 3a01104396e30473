#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "periods/loops.h"
#include "periods/watch_replay.h"

namespace weft::test {
namespace {

/// Whatever the loop, exactly the frames that were held up are late, by explain and by the watch.
TEST(PeriodsProperty, EveryDelayIsFoundAndNothingElse) {
  EXPECT_TRUE(rc::check([] {
    LoopSketch script;
    script.random.seed(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>()));
    const auto below = [&](Us most) { return script.jitter(most); };
    const auto timer = static_cast<Timer>(below(4));
    const Us period = script.period = 1000 + below(40'000);
    const Us work = 5 + below(period / 3);
    const int frames = 60 + static_cast<int>(below(600));
    std::vector<Timestamp> delays;
    script.play(script.loop, timer, frames, [&](int number) {
      script.loop.run(work + below(1 + work / 4));
      if (number < 3 || number > frames - 20 || below(25) != 0) return;
      delays.push_back(Sketch::at(script.loop.now));
      const Us delay = period / 2 + below(4 * period);
      if (below(2) == 0) {
        script.loop.wait_for_cpu(delay, &script.hog).run(5);
      } else {
        script.loop.block_on_io(delay).run(5);
      }
    });
    const Trace trace = script.sketch.finish();
    const Duration deadline = period / 2 * kMicrosecond;
    const explain::Explanation explanation(trace, {.deadline = deadline});
    RC_ASSERT(explanation.streams().size() == 1U);

    std::vector<Timestamp> ends;
    for (const explain::SlowFrame& frame : explanation.streams().front().slow) {
      const explain::Unit unit = explanation.index().units[frame.unit];
      if (!ends.empty()) RC_ASSERT(ends.back() <= unit.ts);
      ends.push_back(unit.end());
      RC_ASSERT(std::erase_if(
                    delays, [&](Timestamp ts) { return ts >= unit.ts && ts < unit.end(); }) != 0U);
      Duration sum = 0;
      for (const explain::Cause& cause : explanation.causes_of(frame)) sum += cause.dur;
      RC_ASSERT(sum == unit.dur);
    }
    RC_ASSERT(delays.empty());
    RC_ASSERT(std::ranges::equal(watch(trace, {.deadline = deadline}), ends, {}, &Trigger::time));
  }));
}

/// Wake-ups at any times, by any thread, give frames that follow each other.
TEST(PeriodsProperty, FramesNeverOverlap) {
  EXPECT_TRUE(rc::check([] {
    LoopSketch script;
    script.random.seed(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>()));
    const auto below = [&](Us most) { return script.jitter(most); };
    if (below(2) == 0) script.sketch.scheduler = Sketch::Scheduler::kOwn;
    const Us rarity = 2 + below(20);
    script.play(script.loop, static_cast<Timer>(below(4)), 300, [&](int) {
      script.loop.run(1 + below(3000));
      while (below(rarity) == 0) {
        const Us dur = 2 + below(1 << below(21));
        switch (below(5)) {
          case 0: script.loop.sleep(dur); break;
          case 1: script.loop.until(script.loop.now + dur, &script.other); break;
          case 2: script.lateness = dur; break;
          case 3: script.period = 1000 + below(20'000); break;
          default: script.loop.now += dur;
        }
        script.loop.run(1 + below(3000));
      }
    });
    const Trace trace = script.sketch.finish();
    const explain::Explanation explanation(trace, {});
    const explain::Units& units = explanation.index().units;
    for (size_t i = 0; i < units.all.size(); ++i) {
      const explain::Unit unit = units.all[i];
      RC_ASSERT(unit.ts <= unit.begin() && unit.begin() <= unit.end());
      if (unit.previous) RC_ASSERT(units[unit.previous].end() <= unit.ts);
    }
  }));
}

}  // namespace
}  // namespace weft::test
