// When the frames of a periodic source were due.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "explain/sketch.h"

namespace weft::test {
namespace {

constexpr Us kPeriod = 10'000;

class Pace : public testing::Test {
 protected:
  /// `wait` takes the source to the begin of each frame.
  void film(const std::function<void(int)>& wait, int frames = 100) {
    for (int number = 0; number < frames; ++number) {
      wait(number);
      const FrameId frame = source_.begin(number, source_.now, 16'000);
      source_.work_for(frame, "detect", number == long_frame_ ? 27'000 : 2000).end(frame);
    }
  }
  void hold_if(bool is_held, Us dur = 25'000) {
    if (is_held) source_.wait_for_cpu(dur, &hog_);
  }
  Us random_below(Us limit) { return static_cast<Us>(random_() % limit); }

  /// "period 10000; 40+25000 41+17000", in microseconds.
  std::string pace(const explain::Options& options = {}) {
    trace_ = sketch_.finish();
    const explain::Index index(trace_, options);
    if (index.units.periods.empty()) return "no period";
    const auto rounded = [](Duration dur) { return (dur + 50'000) / 100'000 * 100; };
    std::string text = fmt::format("period {};", rounded(index.units.periods.begin()->second));
    for (size_t i = 0; i < index.units.all.size(); ++i) {
      const explain::Unit unit = index.units.all[i];
      if (unit.late_start != 0)
        text += fmt::format(" {}+{}", unit.number, rounded(unit.late_start));
    }
    return text;
  }
  std::string late_starts() {
    const std::string text = pace();
    return text.substr(std::min(text.find(';'), text.size() - 1) + 1);
  }

  Sketch sketch_;
  Actor& source_ = sketch_.actor("source");
  Actor& other_ = sketch_.actor("other", 1);
  Actor& hog_ = sketch_.actor("hog", 0, "hog");
  int long_frame_ = -1;
  Trace trace_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the tests must repeat
};

/// These hold whatever the trace has of the scheduler.
class AnyPace : public Pace, public testing::WithParamInterface<Sketch::Scheduler> {
 protected:
  AnyPace() { sketch_.scheduler = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, AnyPace,
                         testing::Values(Sketch::Scheduler::kAll, Sketch::Scheduler::kOwn,
                                         Sketch::Scheduler::kNone));

TEST_P(AnyPace, ASourceThatCatchesUpIsLateUntilItHas) {
  film([&](int number) {
    source_.until(number * kPeriod);
    hold_if(number == 40);
  });
  EXPECT_EQ(pace(), "period 10000; 40+25000 41+17000 42+9000");
}

TEST_P(AnyPace, ALongFrameMakesTheNextStartLate) {
  long_frame_ = 40;
  film([&](int number) { source_.until(number * kPeriod); });
  EXPECT_EQ(pace(), "period 10000; 41+17000 42+9000");
}

TEST_P(AnyPace, ASecondDelayAddsToTheFirst) {
  film([&](int number) {
    source_.until(number * kPeriod);
    hold_if(number == 40 || number == 42, 20'000);
  });
  EXPECT_EQ(pace(), "period 10000; 40+20000 41+12000 42+24000 43+16000 44+8000");
}

TEST_P(AnyPace, ASourceThatSpinsIsPeriodicToo) {
  film([&](int number) {
    source_.run(std::max<Us>(1, number * kPeriod - source_.now));
    hold_if(number == 40, 6000);
  });
  EXPECT_EQ(pace(), "period 10000; 40+6000");
}

TEST_P(AnyPace, ADriftIsNoDelay) {
  Us next = 0;
  film(
      [&](int number) {
        source_.until(next += kPeriod + number / 20);
        hold_if(number == 900, 6000);
      },
      1000);
  EXPECT_EQ(late_starts(), " 900+6000");
}

TEST_P(AnyPace, ALockWhoseHolderSleepsHoldsTheSourceUp) {
  film([&](int number) {
    source_.until(number * kPeriod);
    if (number != 40) return;
    other_.until(source_.now - 3000).run(10).sleep(14'980).run(10);
    source_.run(10).until(other_.now, &other_);
  });
  EXPECT_EQ(pace(), "period 10000; 40+12000 41+4000");
}

TEST_P(AnyPace, APauseIsNoDelay) {
  film([&](int number) { source_.until(number * kPeriod + (number >= 40 ? 2'003'000 : 0)); });
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, NorIsAPauseThatAnotherThreadEnds) {
  film([&](int number) {
    const Us ts = number * kPeriod + (number >= 40 ? 503'000 : 0);
    if (number == 40) other_.until(ts - 10).run(10);
    if (number == 40) source_.until(number * kPeriod).run(10).until(ts, &other_);
    source_.until(ts);
  });
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, NorIsAChangeOfRate) {
  Us next = 0;
  film([&](int number) { source_.until(next += number / 150 == 1 ? 3 * kPeriod : kPeriod); }, 450);
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, NorIsJitter) {
  film([&](int number) { source_.until(number * kPeriod).wait_for_cpu(random_below(2500), &hog_); },
       1000);
  EXPECT_EQ(late_starts(), "");
}

TEST_P(AnyPace, ASourceThatWaitsForItsNextPeriodAfterALongFrameIsOnTime) {
  long_frame_ = 40;
  film([&](int) { source_.until((source_.now / kPeriod + 1) * kPeriod); });
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, NothingIsLateAcrossLostEvents) {
  film([&](int number) {
    source_.until(number * kPeriod);
    if (number == 40) sketch_.add_loss(source_.now, 20'000, &source_);
    hold_if(number == 40);
  });
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, FramesThatWereGivenTheirTimeNeedNone) {
  for (int number = 0; number < 100; ++number) {
    if (number == 42) continue;
    source_.until(number * kPeriod + 300);
    const FrameId frame = source_.begin(number, number * kPeriod);
    source_.work_for(frame, "detect", number == 40 ? 45'000 : 2000).end(frame);
  }
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_P(AnyPace, ALoopThatRunsFreeHasNoPeriod) {
  long_frame_ = 20;
  film([&](int number) { hold_if(number == 40); });
  EXPECT_EQ(pace(), "no period");
}

TEST_P(AnyPace, NorHasASourceThatTheNextStageHoldsBack) {
  for (int number = 0; number < 100; ++number) {
    source_.until(other_.now, &other_);
    const FrameId frame = source_.begin(number, source_.now);
    source_.work_for(frame, "capture", 1000);
    other_.until(source_.now, &source_).work_for(frame, "detect", number == 40 ? 30'000 : 9000);
    other_.end(frame);
  }
  EXPECT_EQ(pace(), "no period");
}

TEST_P(AnyPace, NorAnIrregularOne) {
  film([&](int number) {
    source_.sleep(1 + random_below(20'000));
    hold_if(number == 40);
  });
  EXPECT_EQ(pace(), "no period");
}

TEST_P(AnyPace, NorABurstyOne) {
  film([&](int number) {
    source_.until(number / 10 * 100'000 + number % 10 * 3000);
    hold_if(number == 42);
  });
  EXPECT_EQ(pace(), "no period");
}

TEST_F(Pace, ASourceThatSleepsForAFixedTimeIsLateOnce) {
  long_frame_ = 20;
  film([&](int number) {
    source_.sleep(8000);
    hold_if(number == 40);
  });
  EXPECT_EQ(pace(), "period 10000; 40+25000");
}

TEST_F(Pace, OneThatRestartsItsScheduleCarriesNoDelayOn) {
  Us next = 0;
  film([&](int number) {
    source_.until(next);
    if (number >= 40 && number < 43) source_.run(13'000 + (number == 40 ? 0 : 8000));
    next = source_.now + (number == 40 || number == 41 ? 0 : kPeriod);
  });
  EXPECT_EQ(pace(), "period 10000; 40+13000 41+13000 42+13000");
}

TEST_F(Pace, OneThatSkipsPeriodsIsLateFromTheFirst) {
  film([&](int number) {
    source_.until((source_.now / kPeriod + 1) * kPeriod);
    hold_if(number == 40);
  });
  EXPECT_EQ(pace(), "period 10000; 40+25000");
}

TEST_F(Pace, OneThatSleptUntilLaterWasNotHeldUp) {
  film([&](int number) { source_.until(number * kPeriod + (number == 40 ? 6000 : 0)); });
  EXPECT_EQ(pace(), "period 10000;");
}

TEST_F(Pace, ATickIsLateWithTheThreadThatPassesItOn) {
  film([&](int number) {
    other_.until(number * kPeriod);
    if (number == 40) other_.wait_for_cpu(6000, &hog_);
    source_.until(other_.run(500).now, &other_);
  });
  EXPECT_EQ(pace(), "period 10000; 40+6000");
}

TEST_F(Pace, ALateFrameIsBlamedOnWhoeverHeldItsSource) {
  film([&](int number) {
    source_.until(number * kPeriod);
    hold_if(number == 40);
  });
  EXPECT_EQ(verdicts(sketch_.finish()),
            "40: preempted hog +25000\n41: preempted hog +17000 (from 40)\n");
}

TEST_F(Pace, ASliceStartsLateOnlyIfItIsTheFirstThingInItsPeriod) {
  for (int number = 0; number < 100; ++number) {
    source_.until(number * kPeriod);
    hold_if(number == 40, 4000);
    source_.run("capture", 2000).run("detect", 2000);
  }
  EXPECT_EQ(pace({.per = "capture"}), "period 10000; 40+4000");
  EXPECT_EQ(explain::Index(trace_, {.per = "detect"}).units.all[40].late_start, 0);
}

}  // namespace
}  // namespace weft::test
