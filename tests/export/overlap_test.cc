// No slice is dropped and none changes its duration, however they lie.
#include <rapidcheck.h>

#include <tuple>
#include <vector>

#include "export/lanes.h"
#include "export/perfetto_test.h"

namespace weft::test {
namespace {

using PerfettoOverlap = PerfettoTest;

TEST_F(PerfettoOverlap, KeepsRandomSlicesRunsAndFlows) {
  // Few tracks and a short time, so that ties, empty slices and crossings are common.
  const auto intervals = rc::gen::container<std::vector<std::tuple<int, int, int>>>(rc::gen::resize(
      rc::kNominalSize,
      rc::gen::tuple(rc::gen::inRange(0, 6), rc::gen::inRange(0, 24), rc::gen::inRange(0, 10))));
  EXPECT_TRUE(rc::check([&] {
    Sketch sketch;
    const TrackId engine = sketch.engine("core");
    TaskId task;
    int count = 0;
    for (const auto& [kind, ts, dur] : *intervals) {
      const std::string name = std::to_string(count++);
      if (kind == 0) {
        sketch.trace().instants.add(
            {Timestamp(ts), sketch.text(name), sketch.text("test"), sketch.main});
      } else if (kind == 1) {
        task = sketch.task(name);
        sketch.run(task, engine, ts, dur);
      } else {
        const TrackId track = kind == 2 ? engine : sketch.main;
        sketch.trace().slices.at<&Slice::task_id>(sketch.slice(track, name, ts, dur)) = task;
        sketch.add_flow_point({static_cast<uint64_t>(count % 3), Timestamp(ts + dur / 2), track});
      }
    }
    convert(sketch);
    RC_ASSERT(!HasFailure());
  }));
}

TEST_F(PerfettoOverlap, MovesACrossingSliceAsideWithItsChildren) {
  Sketch sketch;
  sketch.slice(sketch.main, "first", 0, 10);
  sketch.slice(sketch.main, "inner", 1, 2);
  sketch.slice(sketch.main, "crossing", 5, 10);
  sketch.slice(sketch.main, "child", 6, 1);
  sketch.slice(sketch.main, "later", 15, 1);
  convert(sketch);
  EXPECT_EQ(perfetto("select s.name, depth, ifnull(t.name, '') from slice s "
                     "join track t on t.id = track_id where category = 'test' order by ts"),
            "first|0|\n"
            "inner|1|\n"
            "crossing|0|main 11 (overlapping)\n"
            "child|1|main 11 (overlapping)\n"
            "later|0|");
}

TEST_F(PerfettoOverlap, KeepsSlicesDeeperThanPerfettoAllows) {
  Sketch sketch;
  for (int depth = 0; depth < 1200; ++depth) {
    sketch.slice(sketch.main, "call", depth, 10'000 - 2 * depth);
    sketch.trace().instants.add(
        {Timestamp(depth), sketch.text("mark"), sketch.text("test"), sketch.main});
  }
  convert(sketch);
  EXPECT_EQ(perfetto("select max(depth) from slice"), "249");
}

TEST_F(PerfettoOverlap, KeepsManyEventsOfOneMoment) {
  Sketch sketch;
  for (int i = 0; i < 600; ++i) {
    sketch.slice(sketch.main, "empty", 5, 0);
    sketch.slice(sketch.main, "twin", 5, 3);
    sketch.trace().instants.add(
        {Timestamp(9), sketch.text("mark"), sketch.text("test"), sketch.main});
  }
  convert(sketch);
}

TEST_F(PerfettoOverlap, KeepsSlicesAcrossCompressedBatches) {
  Sketch sketch;
  for (int i = 0; i < 30'000; ++i) {
    sketch.slice(sketch.main, std::to_string(i % 999), i * 7, i % 31);
  }
  convert(sketch);
}

// A search through the lanes for each slice would take 10^12 steps, and never end in time.
TEST(PerfettoLanes, TakeAMillionCrossingSlicesAndReuseTheFirstIdleOne) {
  constexpr Duration kCount = 1'000'000;
  Lanes lanes;
  const RowId row = lanes.add_row();
  for (Timestamp ts; ts.ns() < 2 * kCount; ts += 1) {
    while (lanes.close_next(ts)) continue;
    const LaneId lane = lanes.choose(row, ts + kCount, lanes.first_lane(row));
    ASSERT_EQ(lane.index(), ts.ns() % kCount);
    lanes.open(lane, ts + kCount);
  }
}

}  // namespace
}  // namespace weft::test
