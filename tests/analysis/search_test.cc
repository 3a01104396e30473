// The virtual tables take short cuts. These tests show that they change only the work done.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <random>

#include "analysis/sql_support.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

using Words = std::vector<std::string>;

/// Few distinct values, so that rows tie, and names that SQL could take for each other.
Trace confusing_trace(int rows) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  TraceBuilder builder;
  const std::array names{builder.text("a"), builder.text("A"),    builder.text("a "),
                         builder.text("5"), builder.text("05"),   builder.text("5.0"),
                         builder.text(""),  builder.text("info"), StringId()};
  const auto name = [&] { return names[below(names.size())]; };
  const auto number = [&] {
    return below(2) == 0 ? Number(below(8)) : Number(static_cast<double>(below(16)) / 2);
  };
  const std::array tracks{builder.track_of(builder.add_thread({.tid = 5, .name = name()})),
                          builder.track_of(builder.add_thread({.name = name()}))};
  for (int row = 0; row < rows; ++row) {
    const TrackId track = tracks[below(2)];
    const ArgSetId args = below(2) == 0 ? builder.begin_args() : ArgSetId();
    for (int64_t arg = args ? below(4) : 0; arg > 0; --arg) {
      builder.add_arg(name(), std::array<ArgValue, 8>{below(8), 5.0, name(), name(), 0.0, -2.5,
                                                      INT64_MIN, INT64_MAX}[below(8)]);
    }
    builder.add(Slice{.ts = Timestamp(below(16) - 3),
                      .dur = below(8) << below(2) * below(40),
                      .name = name(),
                      .track_id = track,
                      .arg_set_id = args});
    builder.add(Counter{Timestamp(below(10)), track, number()});
    builder.add(Log{Timestamp(below(10)), track, name(), static_cast<LogLevel>(below(4)), name()});
  }
  builder.add(Counter{Timestamp(0), tracks[0], -0.0});
  builder.add(Counter{Timestamp(INT64_MAX), tracks[0], INT64_MAX});
  builder.add(Counter{Timestamp(INT64_MAX - 1), tracks[0], 0x1p63});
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
                       "'a '",
                       "'%'",
                       "'_'",
                       "'%5%'",
                       "'a%'",
                       "'[aA]*'",
                       "'?5'",
                       "-0.0",
                       "-9223372036854775809.0",
                       "1 < 2",
                       "x'35'",
                       "1 << 32",
                       "1 << 63",
                       "~(1 << 63)",
                       "9223372036854775808.0",
                       "cast(5 as integer)",
                       "cast('2e1' as integer)",
                       "0x100000000",
                       "-0x100000000",
                       "cast(5 as text)"};

template <typename Item>
const Item& any_of(const std::vector<Item>& items) {
  return items[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, items.size()))];
}

std::string any_word(const Words& words) { return any_of(words); }

/// A test of a column of `b` against constants or the columns of `a`.
std::string any_condition(const Source& a, const Source& b, const char* a_prefix = "a.",
                          const char* b_prefix = "b.") {
  const auto operand = [&] {
    const std::string column = a_prefix + any_of(a.columns);
    return any_word({any_of(kConstants), column, column, '+' + column}) +
           any_word({"", "", "", "", " collate nocase", " collate rtrim"});
  };
  const std::string column = b_prefix + any_of(b.columns);
  const std::string other = b_prefix + any_of(b.columns);
  const std::string first = operand();
  const std::string second = operand();
  const std::string relation =
      any_word({"=", "=", "=", "is", "<", "<=", ">", ">=", "!=", "is not", "like", "glob"});
  const std::string list = any_of(a.columns) + any_word({"", " collate nocase"});
  return any_word({fmt::format("{} {} ({})", column, relation, first),
                   fmt::format("({}) {} {}", first, relation, column),
                   fmt::format("{} between ({}) and ({})", column, first, second),
                   fmt::format("{} in ({}, {})", column, first, second),
                   fmt::format("{} {}", column, any_word({"is null", "is not null"})),
                   fmt::format("{} collate nocase {} ({})", column, relation, first),
                   fmt::format("({}, {}) {} ({}, {})", column, other,
                               any_word({"=", "<", ">=", "!="}), first, second),
                   fmt::format("{} in (select {} from {} limit 4)", column, list, a.table),
                   fmt::format("({} = ({}) or {} = ({}))", column, first, other, second)});
}

/// The trace's tables, and plain copies of them that SQLite can only scan.
class Search : public testing::Test {
 protected:
  explicit Search(int rows = 30) : trace_(confusing_trace(rows)) {
    rows_of(plain_, "pragma automatic_index = off");
    for (const Source& source : kSources) {
      rows_of(plain_, fmt::format("create temp table {0} as select * from main.{0}", source.table));
    }
  }

  void assert_same_result(const std::string& query) {
    if (rows_of(virtual_, query) != rows_of(plain_, query)) RC_FAIL(query);
  }

  const Trace trace_;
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
      // The same tests with the tables swapped, and after the join.
      for (const char* word : {" and ", " where "}) {
        if (any_word({"", "", "yes"}).empty()) continue;
        conditions += word + (any_word({"", "swap"}).empty() ? any_condition(a, b)
                                                             : any_condition(b, a, "b.", "a."));
      }
      const std::string from = fmt::format(
          "from {} a {} {} b on {}", a.table,
          any_word({"join", "join", "cross join", "left join", "full join"}), b.table, conditions);
      // A copy numbers its rows from 1.
      const std::string pairs = fmt::format(
          "select a.rowid - (select min(rowid) from {}),"
          " b.rowid - (select min(rowid) from {}) {} order by 1, 2",
          a.table, b.table, from);
      assert_same_result(pairs);
      // Here one table may be asked for an order, or for distinct rows.
      const std::string key = any_word({"a." + any_of(a.columns), "b." + any_of(b.columns)});
      if (key.ends_with(".value")) continue;  // 2 and 2.0 tie, and a join's order is open
      assert_same_result(fmt::format(fmt::runtime(any_word({"select {0}, count(*) {1} group by {0}",
                                                            "select {0} {1} order by {0} desc",
                                                            "select count(distinct {0}) {1}"})),
                                     key, from));
    }
  }));
}

/// Rows that tie must come in the table's order, so each query shows which rows it got.
TEST_F(Search, OrderAndGroupsAreThoseOfPlainTables) {
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 40; ++round) {
      const Source& b = any_of(kSources);
      const auto key = [&] {
        return any_of(b.columns) + any_word({"", "", "", " collate nocase"});
      };
      const auto direction = [&] { return any_word({"", "", " desc", " desc", " nulls last"}); };
      const std::string first = key();
      const std::string second = key();
      std::string order = first + direction();
      if (!any_word({"", "then"}).empty()) order += fmt::format(", {}{}", second, direction());
      const std::string groups = any_word({first, fmt::format("{}, {}", first, second)});
      // IN and OR may give rows by their values, as from an indexed table. And SQLite skips the
      // sorting of a plain column that equals a number, though '5' and '05' both do.
      std::string filter = any_word({"1", any_condition(b, b, "b.", "b.")});
      if (contains(filter, " in (") || contains(filter, " or ") || contains(filter, "as integer")) {
        filter = fmt::format("+({})", filter);
      }
      const std::string from = fmt::format("from {} b where {}", b.table, filter);
      const std::string row = fmt::format("rowid - (select min(rowid) from {})", b.table);
      const std::string query = any_word({
          fmt::format("select {} {} order by {}", row, from, order),
          fmt::format("select {} {} order by {} limit 3 offset 2", row, from, order),
          fmt::format("select {0}, group_concat({1}) {2} group by {0}", groups, row, from),
          fmt::format("select count(distinct {}) {} group by {} order by {}", second, from, groups,
                      first + direction()),
          fmt::format("select distinct {} {}", groups, from),
          fmt::format("select distinct {0} {1} order by {0}{2}", first, from, direction()),
          fmt::format("select count(distinct {}) {}", first, from),
          fmt::format("select {}({}) {}", any_word({"min", "max"}), first, from),
          fmt::format("select {0}, rank() over (partition by {1} order by {2}) {3}", row, second,
                      order, from),
          fmt::format("select (select {} from {} b where {} order by {} limit 1) from slice a", row,
                      b.table, "b." + any_of(b.columns) + any_word({" <= ", " = "}) + "+a.dur",
                      order),
      });
      assert_same_result(query);
    }
  }));
}

TEST_F(Search, TheLeftOfAnOuterJoinKeepsItsRowsInAView) {
  for (const char* test : {"a.name like 'a'", "a.dur != 0", "a.parent_id is not null"}) {
    sql::Database database(trace_);
    rows_of(database,
            fmt::format("create view v as select * from slice a left join task on {}", test));
    EXPECT_EQ(rows_of(database, "select count(*) from v"), "30") << test;
  }
}

TEST_F(Search, DistinctSeesEveryRowThatATestCanTellApart) {
  const std::string names = "select distinct name from slice where ";
  EXPECT_EQ(rows_of(virtual_, names + "+rowid > 20"), rows_of(plain_, names + "+rowid > 21"));
}

TEST_F(Search, ExtractArgGivesTheFirstArgumentWithItsKey) {
  for (const char* key : {"'a'", "''", "'none'", "name"}) {
    EXPECT_EQ(
        rows_of(virtual_, fmt::format("select extract_arg(arg_set_id, {}) from slice", key)),
        rows_of(plain_,
                fmt::format("select (select coalesce(int_value, real_value, string_value) from args"
                            " where arg_set_id = s.arg_set_id and key = {}) from slice s",
                            key)))
        << key;
  }
}

TEST_F(Search, LikeFollowsItsPragma) {
  const std::string query = "select distinct name from slice where name like 'a' order by 1";
  EXPECT_EQ(rows_of(virtual_, query), "A\na");
  EXPECT_EQ(rows_of(virtual_, "pragma case_sensitive_like = on;" + query), "a");
}

/// Enough rows for filters to run in parallel, and for sorts to take several bands and digits.
class LargeSearch : public Search {
 protected:
  LargeSearch() : Search(150'000) {}
};

TEST_F(LargeSearch, GivesTheRowsOfPlainTables) {
  for (const char* query : {
           "select id from slice where dur > 4 and track_id != 0 and name like '%5%'",
           "select id from slice where name in ('a', 'info') order by dur desc",
           "select id from slice order by arg_set_id, dur desc limit 100000",
           "select id from slice where depth > 1 order by ts desc",
           "select name, track_id, sum(id), count(dur) from slice group by name, track_id",
           "select arg_set_id from args order by int_value desc, real_value",
           "select level, sum(ts) from log where level != 'info' group by level",
       }) {
    EXPECT_TRUE(rows_of(virtual_, query) == rows_of(plain_, query)) << query;
  }
}

constexpr int64_t kFrames = 10'000;

/// Each frame has an outer slice, an inner one with an argument, and a task.
Trace long_trace() {
  TraceBuilder builder;
  const TrackId track = builder.track_of(builder.add_thread({}));
  for (int64_t number = 0; number < kFrames; ++number) {
    const Timestamp ts(number * 1000);
    const StringId label = builder.text(std::to_string(number));
    const FrameId frame = builder.add(Frame{builder.text("camera"), number, ts, 900});
    const ArgSetId args = builder.begin_args();
    builder.add_arg(builder.text("rows"), number);
    builder.add(FrameScope{ts, 900, track, frame});
    builder.add(Slice{.ts = ts, .dur = 900, .name = label, .track_id = track});
    builder.add(Slice{
        .ts = ts, .dur = 5, .name = builder.text("inner"), .track_id = track, .arg_set_id = args});
    builder.add(Task{.name = label, .frame_id = frame, .create_ts = ts});
  }
  return std::move(builder).finish();
}

/// A query asks whether to go on after a fixed number of instructions or filtered rows, which
/// measures its work without a clock. Returns the result, or throws once `allowed` such steps are
/// used up.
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

TEST(SearchWork, SqliteSeesOnlyTheRowsThatMatter) {
  const Trace trace = long_trace();
  for (const auto& [query, last_row] : std::initializer_list<std::pair<const char*, const char*>>{
           {"select dur from slice order by dur desc limit 3", "900\n"},
           {"select distinct category from slice", "\n"},
           {"select name from slice group by name limit 2", "1\n"},
           {"select count(*) from slice where name like '999_'", "10\n"},
           {"select count(*) from slice where name glob '999?'", "10\n"},
           {"select count(*) from slice where name in ('5', '77')", "2\n"},
           {"select count(*) from args where int_value between 5 and 7.5", "3\n"},
       }) {
    sql::Database database(trace);
    EXPECT_NO_THROW(EXPECT_EQ(within_steps(database, query, 0), last_row) << query) << query;
  }
}

TEST(SearchWork, FilteringCanBeCancelled) {
  const Trace trace = long_trace();
  sql::Database database(trace);
  // Too few instructions for SQLite itself to ask.
  const std::string query =
      "select count(*) from frame f cross join slice s on s.dur > f.dur where f.id < 100";
  EXPECT_THROW(within_steps(database, query, 0), Error);
  EXPECT_EQ(within_steps(database, query, 100), "0\n");
}

}  // namespace
}  // namespace weft::test
