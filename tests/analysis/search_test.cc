// The virtual tables take short cuts. These tests show that they change only the work done.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <random>

#include "analysis/sql_support.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

using Words = std::vector<std::string>;

/// Few distinct values, so that rows tie, and names that SQL could take for each other.
Trace confusing_trace() {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  TraceBuilder builder;
  Trace& trace = builder.trace();
  const std::array names{builder.text("a"), builder.text("A"),    builder.text("a "),
                         builder.text("5"), builder.text("05"),   builder.text("5.0"),
                         builder.text(""),  builder.text("info"), StringId()};
  const auto name = [&] { return names[below(names.size())]; };
  const auto number = [&] {
    return below(2) == 0 ? Number(below(8)) : Number(static_cast<double>(below(16)) / 2);
  };
  const std::array tracks{builder.track_of(builder.add_thread({.tid = 5, .name = name()})),
                          builder.track_of(builder.add_thread({.name = name()}))};
  for (int row = 0; row < 30; ++row) {
    const TrackId track = tracks[below(2)];
    const ArgSetId args = below(2) == 0 ? builder.begin_args() : ArgSetId();
    for (int64_t arg = args ? below(4) : 0; arg > 0; --arg) {
      builder.add_arg(name(), std::array<ArgValue, 3>{below(8), 5.0, name()}[below(3)]);
    }
    trace.slices.add({.ts = Timestamp(below(16) - 3),
                      .dur = below(8),
                      .name = name(),
                      .track_id = track,
                      .arg_set_id = args});
    trace.counters.add({Timestamp(below(10)), track, number()});
    trace.logs.add({Timestamp(below(10)), track, name(), static_cast<LogLevel>(below(4)), name()});
  }
  trace.counters.add({Timestamp(INT64_MAX), tracks[0], INT64_MAX});
  trace.counters.add({Timestamp(INT64_MAX - 1), tracks[0], 0x1p63});
  return std::move(builder).finish();
}

struct Source {
  std::string table;
  Words columns;
};

const std::vector<Source> kSources{
    {"slice", {"id", "ts", "dur", "name", "track_id", "parent_id", "arg_set_id"}},
    {"args", {"arg_set_id", "key", "int_value", "real_value", "string_value"}},
    {"counter", {"ts", "value"}},
    {"log", {"ts", "level", "message"}},
    {"task", {"id", "name"}}};

const Words kConstants{"null",
                       "0",
                       "5",
                       "-1",
                       "29",
                       "30",
                       "5.0",
                       "4.5",
                       "-0.5",
                       "1e30",
                       "-1e30",
                       "'5'",
                       "'05'",
                       "' 5'",
                       "'4.5'",
                       "'a'",
                       "'A'",
                       "''",
                       "'info'",
                       "'INFO'",
                       "x'35'",
                       "1 << 32",
                       "1 << 63",
                       "~(1 << 63)",
                       "9223372036854775808.0",
                       "cast(5 as integer)",
                       "cast(5 as text)"};

template <typename Item>
const Item& any_of(const std::vector<Item>& items) {
  return items[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, items.size()))];
}

std::string any_word(const Words& words) { return any_of(words); }

/// A test of a column of `b` against constants or the columns of `a`.
std::string any_condition(const Source& a, const Source& b) {
  const auto operand = [&] {
    const std::string column = "a." + any_of(a.columns);
    return any_word({any_of(kConstants), column, column, '+' + column}) +
           any_word({"", "", "", "", " collate nocase", " collate rtrim"});
  };
  const std::string column = "b." + any_of(b.columns);
  const std::string first = operand();
  const std::string second = operand();
  const std::string relation = any_word({"=", "=", "=", "is", "<", "<=", ">", ">=", "!="});
  const std::string list = any_of(a.columns) + any_word({"", " collate nocase"});
  return any_word(
      {fmt::format("{} {} ({})", column, relation, first),
       fmt::format("({}) {} {}", first, relation, column),
       fmt::format("{} between ({}) and ({})", column, first, second),
       fmt::format("{} in ({}, {})", column, first, second),
       fmt::format("{} in (select {} from {} limit 4)", column, list, a.table),
       fmt::format("({} = ({}) or b.{} = ({}))", column, first, any_of(b.columns), second)});
}

/// The trace's tables, and plain copies of them that SQLite can only scan.
class Search : public testing::Test {
 protected:
  Search() {
    rows_of(plain_, "pragma automatic_index = off");
    for (const Source& source : kSources) {
      rows_of(plain_, fmt::format("create temp table {0} as select * from main.{0}", source.table));
    }
  }

  void assert_same_result(const std::string& query) {
    if (rows_of(virtual_, query) != rows_of(plain_, query)) RC_FAIL(query);
  }

  const Trace trace_ = confusing_trace();
  sql::Database virtual_{trace_};
  sql::Database plain_{trace_};
};

TEST_F(Search, JoinsGiveTheRowsOfPlainTables) {
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 40; ++round) {
      const Source& a = any_of(kSources);
      const Source& b = any_of(kSources);
      std::string conditions = any_condition(a, b);
      while (any_word({"", "", "and"}) == "and") conditions += " and " + any_condition(a, b);
      // A copy numbers its rows from 1.
      const std::string pairs = fmt::format(
          "select a.rowid - (select min(rowid) from {0}),"
          " b.rowid - (select min(rowid) from {2}) from {0} a {1} {2} b on {3}"
          " order by 1, 2",
          a.table, any_word({"join", "cross join", "left join"}), b.table, conditions);
      assert_same_result(pairs);
    }
  }));
}

TEST_F(Search, OrderAndGroupsAreThoseOfPlainTables) {
  const auto check = [&](const std::string& query) {
    EXPECT_EQ(rows_of(virtual_, query), rows_of(plain_, query)) << query;
  };
  // Only the keys are selected, since SQL leaves the order of ties open.
  for (const char* filter : {"1", "ts > 2", "track_id = 1", "id in (9, 3, 20)", "name = 'a'"}) {
    for (const char* first : {"id", "ts", "dur"}) {
      check(fmt::format("select {0}, count(*) from slice where {1} group by {0}", first, filter));
      check(fmt::format("select min({0}) from slice where {1}", first, filter));
      check(fmt::format("select max({0}) from slice where {1}", first, filter));
      check(fmt::format("select distinct {0} from slice where {1} order by 1 desc", first, filter));
      for (const char* second : {"id", "ts", "name"}) {
        for (const char* order : {"1, 2", "1 desc, 2", "1, 2 desc", "1 desc, 2 desc"}) {
          check(fmt::format("select {}, {} from slice where {} order by {} limit 20 offset 1",
                            first, second, filter, order));
        }
      }
    }
  }
}

constexpr int64_t kFrames = 10'000;

/// Each frame has an outer slice, an inner one with an argument, and a task.
Trace long_trace() {
  TraceBuilder builder;
  Trace& trace = builder.trace();
  const TrackId track = builder.track_of(builder.add_thread({}));
  for (int64_t number = 0; number < kFrames; ++number) {
    const Timestamp ts(number * 1000);
    const StringId label = builder.text(std::to_string(number));
    const FrameId frame = trace.frames.add({builder.text("camera"), number, ts, 900});
    const ArgSetId args = builder.begin_args();
    builder.add_arg(builder.text("rows"), number);
    trace.frame_scopes.add({ts, 900, track, frame});
    trace.slices.add({.ts = ts, .dur = 900, .name = label, .track_id = track});
    trace.slices.add(
        {.ts = ts, .dur = 5, .name = builder.text("inner"), .track_id = track, .arg_set_id = args});
    trace.tasks.add({.name = label, .frame_id = frame, .create_ts = ts});
  }
  return std::move(builder).finish();
}

/// SQLite asks whether to go on after a fixed number of its instructions, which measures its work
/// without a clock. Returns the result, or throws once `allowed` such steps are used up.
std::string within_steps(sql::Database& database, const std::string& query, int allowed) {
  std::string text;
  database.run(query, *sql::make_csv_printer([&](std::string_view row) { text = row; }, {}), 1,
               [&] { return allowed-- > 0; });
  return text;
}

TEST(SearchWork, JoinsAreNotQuadratic) {
  const Trace trace = long_trace();
  for (const char* from : {
           "slice child join slice parent on parent.id = child.parent_id",
           "slice parent cross join slice child on child.parent_id = parent.id",
           "slice s where exists (select 1 from slice where parent_id = s.id)",
           "frame f left join slice s on s.frame_id = f.id and s.name = 'inner'",
           "slice join args using (arg_set_id) where key = 'rows'",
           "task cross join slice using (name)",
           "task join slice using (frame_id) where depth = 1",
           "frame a join frame b on b.stream = a.stream and b.number is a.number",
           "frame f join slice s on s.ts between f.ts and f.ts + f.dur where s.name = 'inner'",
           ("slice a join slice b on b.track_id = a.track_id and b.ts >= a.ts"
            " and b.ts < a.ts + a.dur where a.depth = 0 and b.name = 'inner'"),
           "frame f where (select ts from slice where ts <= f.ts order by ts desc limit 1) = f.ts",
       }) {
    sql::Database database(trace);
    // A quadratic plan takes tens of thousands.
    EXPECT_NO_THROW(
        EXPECT_EQ(within_steps(database, fmt::format("select count(*) from {}", from), 100),
                  fmt::format("{}\n", kFrames))
        << from)
        << from;
  }
}

TEST(SearchWork, LookupsAndStoredOrdersNeedNoScan) {
  const Trace trace = long_trace();
  sql::Database database(trace);
  EXPECT_EQ(within_steps(database, "select name from slice where id = 15000", 0), "7500\n");
  EXPECT_EQ(within_steps(database, "select count(*) from slice where ts > 9997000", 0), "4\n");
  EXPECT_EQ(within_steps(database, "select ts from slice order by ts desc limit 1", 0),
            "9999000\n");
}

}  // namespace
}  // namespace weft::test
