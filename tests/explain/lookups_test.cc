// The time lookups and thread states of trace/query.
#include <gtest/gtest.h>

#include <random>

#include "explain/sketch.h"
#include "trace/query/thread_states.h"

namespace weft::test {
namespace {

using Part = std::tuple<uint32_t, int64_t, int64_t>;

/// On three tracks; they nest, overlap, touch, and may take no time.
Table<Slice> random_slices(std::mt19937& random) {
  Table<Slice> slices;
  for (Timestamp ts; slices.size() < 300; ts += static_cast<Duration>(random() % 3)) {
    const unsigned longest = random() % 10 == 0 ? 100 : 6;
    slices.add({.ts = ts,
                .dur = static_cast<Duration>(random() % longest),
                .track_id = TrackId(random() % 3)});
  }
  return slices;
}

TEST(TimeLookups, AgreeWithASearchOfAllRows) {
  std::mt19937 random(1);
  const Table<Slice> slices = random_slices(random);
  const Timeline<Slice> timeline = timeline_by<&Slice::track_id>(slices, 3);
  const auto is_even = [](SliceId id) { return id.index() % 2 == 0; };
  for (int question = 0; question < 3000; ++question) {
    const size_t track = random() % 4;
    const Timestamp from(static_cast<int64_t>(random() % 340) - 10);
    const Timestamp to = from + static_cast<Duration>(1 + random() % 20);

    size_t begun = 0;
    SliceId innermost;
    SliceId innermost_even;
    std::vector<Part> expected;
    for (const SliceId id : slices.ids()) {
      const Slice slice = slices[id];
      const Timestamp end = slice.ts + slice.dur;
      if (slice.track_id.index() != track || slice.ts >= to) continue;
      ++begun;
      if (end >= to) innermost = id;
      if (end >= to && is_even(id)) innermost_even = id;
      if (end > from || slice.ts >= from)
        expected.emplace_back(id.index(), std::max(from, slice.ts).ns(), std::min(to, end).ns());
    }

    std::vector<Part> found;
    timeline.for_each_between(track, from, to, [&](SliceId id, Timestamp ts, Timestamp end) {
      found.emplace_back(id.index(), ts.ns(), end.ns());
    });
    ASSERT_EQ(found, expected);
    ASSERT_EQ(timeline.before(track, to).size(), begun);
    ASSERT_EQ(timeline.at(track, to).id.index(), innermost.index());
    ASSERT_EQ(timeline.at(track, to, is_even).id.index(), innermost_even.index());
  }
}

// One level at a time, these questions would take 125 billion steps.
TEST(TimeLookups, FindEachLevelOfADeepNest) {
  constexpr int64_t kDepth = 500'000;
  Table<Slice> slices;
  for (int64_t level = 0; level < kDepth; ++level)
    slices.add({.ts = Timestamp(level), .dur = 2 * (kDepth - level), .track_id = TrackId(0)});
  const Timeline<Slice> timeline = timeline_by<&Slice::track_id>(slices, 1);
  for (int64_t level = 0; level < kDepth - 1; ++level) {
    const auto found = timeline.at(0, Timestamp(2 * kDepth - level));
    ASSERT_EQ(found.id.index(), level);
    ASSERT_EQ(found.from.ns(), 2 * kDepth - level - 1);
  }
}

TEST(IndexLookups, FindEachFrameOfACrowd) {
  constexpr int kFrames = 3000;
  Sketch sketch;
  Actor& actor = sketch.actor("main");
  const TaskId task = actor.submit("network");
  for (int number = 0; number < kFrames; ++number) {
    const FrameId frame = actor.begin(number, number, 0, number % 2 == 0 ? "left" : "right");
    sketch.builder.add(TaskFrame{task, frame});
    // They overlap, and do not nest.
    sketch.builder.add(FrameScope{Sketch::at(number), kFrames * kMicrosecond,
                                  sketch.builder.track_of(actor.thread), frame});
    actor.now = kFrames + number;
    if (number != 100) actor.end(frame);
  }
  const Trace trace = sketch.finish();
  const explain::Index index(trace, {});
  for (int number = 2; number < kFrames; ++number) {
    const explain::UnitId unit(number);
    ASSERT_EQ(index.turn_for(unit, actor.thread, Sketch::at(kFrames)).index(), number);
    ASSERT_FALSE(index.turn_for(unit, actor.thread, Sketch::at(kFrames + number + 1)));
    ASSERT_EQ(index.frame_ahead(task, unit).index(), number == 102 ? 98 : number - 2);
  }
}

TEST(ThreadStates, AreSummedForAThreadAndBetweenMoments) {
  Sketch sketch;
  sketch.scheduler = Sketch::Scheduler::kOwn;
  sketch.actor("idle");
  const ThreadId thread =
      sketch.actor("busy").run(10).wait_for_cpu(20, nullptr).sleep(30).block_on_io(40).thread;
  const Trace trace = sketch.finish();

  using Times = std::array<Duration, 4>;
  EXPECT_EQ(time_in_states(trace)[0].all, Times());
  EXPECT_EQ(time_in_states(trace)[1].all, (Times{10'000, 20'000, 30'000, 40'000}));
  EXPECT_EQ(StateTimeline(trace).times_between(thread, Sketch::at(15), Sketch::at(500)).all,
            (Times{0, 15'000, 30'000, 40'000}));
}

}  // namespace
}  // namespace weft::test
