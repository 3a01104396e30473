#include <algorithm>
#include <random>
#include <tuple>
#include <vector>

#include "import/common/slice_pairs.h"
#include "support/open_builder.h"
#include "support/shell.h"

namespace weft::test {
namespace {

struct Edge {
  Timestamp ts;
  bool is_begin = false;
  bool is_watched = false;
};

using Spans = std::vector<std::tuple<Timestamp, Duration, bool>>;
constexpr Timestamp kLast(100);

/// The rule, at its plainest.
Spans sorted_and_stacked(std::vector<Edge> edges) {
  std::ranges::stable_sort(edges, {}, &Edge::ts);
  Spans spans;
  std::vector<Timestamp> open;
  for (const Edge& edge : edges) {
    if (edge.is_begin) {
      open.push_back(edge.ts);
    } else if (!open.empty()) {
      spans.emplace_back(open.back(), edge.ts - open.back(), false);
      open.pop_back();
    }
  }
  for (const Timestamp ts : open) spans.emplace_back(ts, kLast - ts, true);
  std::ranges::sort(spans);
  return spans;
}

Spans paired(const std::vector<Edge>& edges, const Input& input) {
  OpenBuilder builder;
  Repairs repairs(input, builder);
  SlicePairs pairs(builder, repairs);
  const TrackId track = builder.add_async_track({}, {});
  for (const Edge& edge : edges) {
    if (edge.is_begin) {
      pairs.begin({.ts = edge.ts, .track_id = track}, 0);
    } else {
      pairs.end({.ts = edge.ts, .track_id = track, .is_watched = edge.is_watched});
    }
  }
  pairs.finish(kLast);
  Spans spans;
  for (const Slice slice : builder.table<Slice>().rows()) {
    spans.emplace_back(slice.ts, slice.dur, slice.incomplete);
  }
  std::ranges::sort(spans);
  return spans;
}

using Pairs = ShellTest;

TEST_F(Pairs, ThoseMadeAtOnceAreRightHoweverLateTheDisorderComes) {
  write("file", "");
  const Input input(path("file"));
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<Edge> edges(random() % 24);
    Timestamp ts;
    for (Edge& edge : edges) {
      ts += static_cast<Duration>(random() % 3);
      const bool is_late = random() % 12 == 0;
      edge = {is_late ? Timestamp(ts.ns() / 2) : ts, random() % 9 < 5, random() % 20 == 0};
    }
    ASSERT_EQ(paired(edges, input), sorted_and_stacked(edges)) << "round " << round;
  }
}

}  // namespace
}  // namespace weft::test
