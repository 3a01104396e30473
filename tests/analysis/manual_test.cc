// Keeps docs/sql.md complete and true.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "analysis/sql_support.h"
#include "base/file.h"
#include "support/shell.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

/// Every part of the manual that lies between `open` and the next `close`, or its end.
std::vector<std::string> passages(std::string_view open, std::string_view close) {
  const std::string manual = read_small_file(WEFT_SOURCE_DIR "/docs/sql.md").value();
  std::vector<std::string> found;
  for (size_t at = manual.find(open); at != std::string::npos; at = manual.find(open, at)) {
    at += open.size();
    found.push_back(manual.substr(at, manual.find(close, at) - at));
  }
  return found;
}

TEST(SqlManual, DescribesEveryColumn) {
  const Trace trace;
  const auto tables = sql::Database(trace).describe_tables();
  EXPECT_EQ(passages("\n### ", "\n").size(), tables.size());
  for (const sql::TableDescription& table : tables) {
    const auto sections = passages(fmt::format("\n### {}\n", table.name), "\n#");
    ASSERT_EQ(sections.size(), 1) << table.name;
    for (const std::string& column : table.columns) {
      EXPECT_TRUE(contains(sections.front(), fmt::format("`{}`", column))) << table.name;
    }
  }
}

TEST(SqlManual, ExamplesFindRows) {
  TraceBuilder builder;
  const ThreadId thread = builder.add_thread({});
  const TrackId track = builder.track_of(thread);
  const FrameId frame = builder.add(Frame{builder.text("camera"), 1, Timestamp(0), 100, 50});
  const ArgSetId args = builder.begin_args();
  builder.add_arg(builder.text("work_items"), int64_t{224});
  builder.add(Slice{.dur = 50, .track_id = track, .frame_id = frame});
  builder.add(Task{.submit_ts = Timestamp(10), .start_ts = Timestamp(20), .arg_set_id = args});
  builder.add(Counter{Timestamp(5), builder.counter_track({}, {}, builder.text("pool")), 1.5});
  const CallsiteId callsite = builder.add(Callsite{.function = builder.text("malloc")});
  for (const SampleKind kind : {SampleKind::kCpu, SampleKind::kBlocked})
    builder.add(StackSample{.utid = thread, .kind = kind, .callsite_id = callsite});
  const Trace trace = std::move(builder).finish();

  sql::Database database(trace);
  const auto examples = passages("```sql\n", "```");
  EXPECT_FALSE(examples.empty());
  for (const std::string& example : examples) EXPECT_NE(rows_of(database, example), "") << example;
}

}  // namespace
}  // namespace weft::test
