// The files whose right answers are kept in tables.
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "json/json_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class JsonAnswers : public JsonTest {
 protected:
  void use(const std::string& file) { output_of("ln -sf '" + file + "' trace.json"); }
  void use_case(const std::string& name) { use(WEFT_SOURCE_DIR "/tests/json/cases/" + name); }
  std::string stat(const std::string& name) const {
    return rows("select coalesce(sum(value), 0) from stats where name = '" + name + "'");
  }
};

TEST_F(JsonAnswers, SmallCases) {
  std::ifstream table(WEFT_SOURCE_DIR "/tests/json/cases/EXPECTED.tsv");
  int cases = -1;
  for (std::string line; std::getline(table, line);) {
    if (++cases == 0) continue;
    SCOPED_TRACE(line);
    std::istringstream cells(line);
    std::string file, slices, name, ts, dur, diagnostics;
    for (std::string* cell : {&file, &slices, &name, &ts, &dur, &diagnostics}) {
      std::getline(cells, *cell, '\t');
    }
    use_case(file);
    EXPECT_EQ(rows("select count(*) from slice"), slices);
    EXPECT_EQ(rows("select ts, dur from slice where name = '" + name + "'"),
              fmt::format("{},{}", ts, dur));
    EXPECT_EQ(rows("select coalesce(group_concat(replace(name, '_replaced', '') || '=' || value, "
                   "' '), 'none') from (select * from stats order by name desc)"),
              diagnostics);
    EXPECT_EQ(warnings().empty(), diagnostics == "none");
  }
  EXPECT_EQ(cases, 12);
}

TEST_F(JsonAnswers, WhatElseTheSmallCasesSay) {
  use_case("cut_mid_event.json");
  EXPECT_TRUE(contains(warnings(), "trace.json: at byte 138"));
  use_case("unescaped_quote.json");
  EXPECT_TRUE(contains(warnings(), "at byte 76"));
  use_case("epoch_microseconds.json");
  EXPECT_EQ(rows("select ts, dur, depth from slice limit 2"),
            "1766661234567890123,101,0\n1766661234567890224,77,0");
  use_case("partial_overlap.json");
  EXPECT_EQ(rows("select sum(dur), count(parent_id) from slice"), "22000,0");
  use_case("unmatched_begin_end.json");
  EXPECT_EQ(rows("select name, dur from slice where incomplete"), "frame,20000");
  use_case("invalid_utf8.json");
  EXPECT_EQ(names(), "load_\uFFFD_w café after");
  use_case("nan_infinity_args.json");
  EXPECT_EQ(rows("select extract_arg(arg_set_id, 'bytes') from slice limit 1"), "64");
  use_case("negative_duration.json");
  EXPECT_EQ(rows("select name, dur from slice"), "good,5000\nempty,0");
  EXPECT_TRUE(contains(warnings(), "backwards"));
  use_case("base_time_and_unit.json");
  EXPECT_EQ(rows("select ts + value from slice, metadata m where m.name = 'baseTimeNanoseconds'"),
            "1766600000000250501");
}

/// The number after `label` among a file's oddities.
std::string oddity(const std::string& oddities, const std::string& label) {
  const size_t at = oddities.find(label + ": ");
  return at == std::string::npos
             ? "0"
             : std::to_string(std::stoi(oddities.substr(at + label.size() + 2)));
}

TEST_F(JsonAnswers, RealFiles) {
  WEFT_REQUIRE_SHARED_DATA();
  int files = 0;
  for (auto& truth : shared_table("traces/TRUTH.tsv")) {
    if (truth["local_name"].find(".json") == std::string::npos) continue;
    SCOPED_TRACE(truth["local_name"]);
    ++files;
    use(shared_data("traces/" + truth["local_name"]));
    const std::string& oddities = truth["oddities"];
    // The tracks of async events are named after their slices; those beside an engine are not.
    EXPECT_EQ(
        rows(R"(
        create view async as select * from slice where track_id in (select track_id from slice s
          join track t on t.id = track_id where kind = 'async' and t.name = s.name);
        create view complete as select * from slice where id not in (select id from async);
        create view sums as select name, count(*) n, sum(dur) total from complete group by 1;
        create view top as select * from sums where total = (select max(total) from sums);
        select (select count(*) from complete), (select count(*) from async),
          (select count(*) from instant), (select count(*) from counter),
          (select count(*) from (select distinct o.category = 'cpu_op', trace_id from flow
             join slice o on o.id = slice_out))
            + (select coalesce(sum(value), 0) from stats where name like 'flow_without_%') flows,
          (select group_concat(name, ' | ') from top), (select max(n) from top),
          (select max(total) from top))"),
        fmt::format("{},{},{},{},{},{},{},{}", truth["complete_slices"], truth["async_slices"],
                    truth["instants"], truth["counter_samples"], truth["flow_ids"],
                    truth["top_name"], truth["top_count"], truth["top_total_ns"]));
    EXPECT_EQ(stat("flow_without_start"), oddity(oddities, "flow ids without start"));
    EXPECT_EQ(stat("flow_without_end"), oddity(oddities, "flow ids with start only"));
  }
  EXPECT_EQ(files, 8);
}

// Each step has 94.5 ms of kernels. The first is launched in 35 ms; then the queue is full.
TEST_F(JsonAnswers, SlowTrainingStepsWaitForTheGpu) {
  WEFT_REQUIRE_SHARED_DATA();
  use(shared_data("traces/kineto_cuda_ns.json.gz"));
  EXPECT_EQ(rows("select number, count(*), sum(finish_ts - start_ts) / 1000000 from task join frame"
                 " f on f.id = frame_id group by 1"),
            "101,1219,94\n102,1219,94\n103,1219,94\n104,1219,94\n105,1219,94");
  EXPECT_EQ(output_of("weft explain trace.json --json | jq -c '.streams[] | [(.typical_ns / 1e6 | "
                      "floor), .slow]'"),
            "[95,[]]");
  EXPECT_TRUE(contains(output_of("weft explain trace.json"), "is engine stream 7 of GPU 0"));
}

}  // namespace
}  // namespace weft::test
