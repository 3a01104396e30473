// Building blocks against slow, plain models of them.
#include <fnmatch.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "format/planes.h"
#include "format/rules.h"
#include "support/open_builder.h"
#include "trace/builder.h"
#include "trace/reorder.h"

namespace weft {
namespace {

using format::Word;

TEST(Property, PlanesGiveAnyWordsBack) {
  EXPECT_TRUE(rc::check([] {
    // Small bytes make lengths that fit; any others, lengths that do not.
    const auto word = rc::gen::map(rc::gen::arbitrary<Word>(), [](Word value) {
      return value % 3 == 0 ? value : value & 0xffff'0000'0000'031f;
    });
    const auto words =
        *rc::gen::scale(3, rc::gen::container<std::vector<Word>>(rc::gen::resize(100, word)));
    std::vector<Word> scratch(2 * words.size() + 1);
    std::vector<Word> planes(words.size() + 1);
    std::vector<Word> back(words.size());
    format::to_planes(words.data(), words.size(), scratch.data(), planes.data());
    RC_ASSERT(format::from_planes(planes.data(), words.size(), back.data()));
    RC_ASSERT(back == words);
    // And no words at all lead the reverse outside its arrays.
    planes[0] = *rc::gen::inRange<Word>(0, words.size() + 2);
    format::from_planes(planes.data(), words.size(), back.data());
  }));
}

TEST(Property, GlobsMatchAsFnmatchDoes) {
  EXPECT_TRUE(rc::check([] {
    const auto part = rc::gen::element<std::string>("a", "b", "c", "*", "*", "?", "[ab]", "[!a]",
                                                    "[b-c]", "[]a]");
    for (int round = 0; round < 100; ++round) {
      std::string pattern;
      for (const std::string& text :
           *rc::gen::resize(4, rc::gen::container<std::vector<std::string>>(part))) {
        pattern += text;
      }
      const auto text = *rc::gen::resize(
          5, rc::gen::container<std::string>(rc::gen::element('a', 'b', 'c', ']')));
      RC_ASSERT(
          format::glob_matches(pattern.data(), pattern.data() + pattern.size(), text.c_str()) ==
          (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
    }
  }));
}

TEST(Property, AParentIsTheLatestSliceThatHoldsItsChild) {
  EXPECT_TRUE(rc::check([] {
    test::OpenBuilder builder;
    const TrackId tracks[] = {builder.track_of(builder.add_thread({})),
                              builder.track_of(builder.add_thread({}))};
    const int count = *rc::gen::inRange(0, 100);
    for (int i = 0; i < count; ++i) {
      builder.add(Slice{.ts = Timestamp(*rc::gen::inRange(1, 40)),
                        .dur = *rc::gen::inRange(0, 20),
                        .track_id = tracks[*rc::gen::element(0, 1)]});
    }
    const Trace trace = std::move(builder).finish();

    RC_ASSERT(trace.slices.size() == static_cast<size_t>(count));
    for (const SliceId id : trace.slices.ids()) {
      const Slice slice = trace.slices[id];
      SliceId expected;
      for (size_t earlier = 0; earlier < id.index(); ++earlier) {
        const Slice other = trace.slices[SliceId(earlier)];
        RC_ASSERT(other.ts <= slice.ts);
        if (other.track_id == slice.track_id && other.ts + other.dur >= slice.ts + slice.dur) {
          expected = SliceId(earlier);
        }
      }
      RC_ASSERT(slice.parent_id.index() == expected.index());
      RC_ASSERT(slice.depth == (expected ? trace.slices[expected].depth + 1 : 0));
    }
  }));
}

// Enough rows for several threads, and for columns that move to huge pages.
TEST(Property, ALargeTraceIsSortedAndNestedLikeASmallOne) {
  std::mt19937 random(1);
  TraceBuilder builder;
  const TrackId tracks[] = {builder.add_async_track({}, {}), builder.add_async_track({}, {})};
  std::vector<Slice> model(5 * kRowsPerThread);
  for (size_t i = 0; i < model.size(); ++i) {
    const bool is_rare = random() % 1000 == 0;
    model[i] = {.ts = Timestamp(static_cast<int64_t>(i + random() % (is_rare ? 200'000 : 300))),
                .dur = static_cast<Duration>(random() % (random() % 100 == 0 ? 100'000 : 40)),
                .track_id = tracks[random() % 2],
                .arg_set_id = ArgSetId(i)};
  }
  for (size_t first = 0; first < model.size(); first += 1024)
    builder.append(1024, [&](size_t index) { return model[first + index]; });
  const Trace trace = std::move(builder).finish();

  std::ranges::stable_sort(model, {}, [](const Slice& row) { return std::pair(row.ts, -row.dur); });
  ASSERT_EQ(trace.slices.size(), model.size());
  SliceId latest[2];
  Timestamp end;
  for (const SliceId id : trace.slices.ids()) {
    Slice& expected = model[id.index()];
    SliceId parent = std::exchange(latest[expected.track_id.index()], id);
    const auto end_of = [&](SliceId some) {
      return model[some.index()].ts + model[some.index()].dur;
    };
    while (parent && end_of(parent) < end_of(id)) parent = model[parent.index()].parent_id;
    expected.parent_id = parent;
    if (parent) expected.depth = model[parent.index()].depth + 1;
    end = std::max(end, end_of(id));
    const auto facts = [](const Slice& row) {
      return std::tuple(row.ts.ns(), row.dur, row.arg_set_id.index(), row.parent_id.index(),
                        row.depth, row.incomplete);
    };
    ASSERT_EQ(facts(trace.slices[id]), facts(expected));
  }
  EXPECT_EQ(trace.end, end);
}

TEST(Property, SortingAndFilteringKeepRowsAndReferences) {
  EXPECT_TRUE(rc::check([] {
    Trace trace;
    std::vector<std::pair<Timestamp, Duration>> model;
    const int disorder = *rc::gen::element(1, 20, 1000);
    for (int i = 0, count = *rc::gen::inRange(0, 700); i < count; ++i) {
      const Timestamp ts(i / 3 + *rc::gen::resize(100, rc::gen::inRange(0, disorder)));
      const SliceId id = trace.slices.add({.ts = ts, .dur = i, .incomplete = true});
      trace.flows.add({id, id});
      if (i % 7 != 0) model.emplace_back(ts, i);
    }
    std::ranges::sort(model);
    sort_rows(trace, trace.slices,
              [&](SliceId a, SliceId b) { return trace.slices[a].ts < trace.slices[b].ts; });
    filter_rows(trace, trace.slices, [](const Slice& slice) { return slice.dur % 7 != 0; });

    std::vector<std::pair<Timestamp, Duration>> rows;
    for (const Slice slice : trace.slices.rows()) rows.emplace_back(slice.ts, slice.dur);
    RC_ASSERT(rows == model);
    for (const auto id : trace.flows.ids()) {
      const SliceId slice = trace.flows[id].slice_in;
      RC_ASSERT((id.index() % 7 == 0 ? !slice : trace.slices[slice].dur == id.index()));
    }
    RC_ASSERT(!trace.slices[trace.slices.add({})].incomplete);
  }));
}

}  // namespace
}  // namespace weft
