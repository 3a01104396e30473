// Logs that TI's own framework wrote on its PC platform, against what was set up and planted.
#include <fmt/core.h>

#include "support/shared_data.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class TiovxEmulated : public ShellTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE_SHARED_DATA();
    output_of(fmt::format("cp '{}'/*.bin .", shared_data("tiovx-emulated")));
  }

  std::string ask(std::string_view files, std::string_view stream, std::string_view filter) const {
    return output_of(
        fmt::format("weft explain {} --json | jq -r '.streams[] | select(.name == \"{}\") | {}'",
                    files, stream, filter));
  }

  /// "limit, first resource, rate"
  std::string limit(std::string_view files, std::string_view stream) const {
    return ask(files, stream,
               R"jq(.throughput | "\(.limit), \(.resources[0].name), \(.rate_hz | round)")jq");
  }

  /// A frame's first cause, and its excess in ms.
  std::string cause(std::string_view files, std::string_view stream, int frame) const {
    return ask(fmt::format("{} --frame {}", files, frame), stream,
               R"jq(.slow[0].causes[0] | "\(.kind) \(.culprit) \(.excess_ns / 1e6 | round)")jq");
  }

  std::string buffer_edges(const std::string& files) const {
    return query(
        "select a.name, b.name, a.frame_id - b.frame_id, count(*) from task_dep "
        "join task a on a.id = task_id join task b on b.id = after_task_id "
        "where a.frame_id != b.frame_id group by 1, 2, 3",
        files);
  }
};

TEST_F(TiovxEmulated, NodesHaveTheirGraphsTargetsAndRuns) {
  size_t checked = 0;
  std::map<std::string, std::string> facts_by_files;
  for (auto& row : shared_table("tiovx-emulated/TRUTH.tsv")) {
    const std::string& what = row["what"];
    // The times there are by the kernels' own clocks, and a full queue has dropped some runs.
    const bool is_count = !what.ends_with(" graph") && !what.ends_with(" target");
    if (what == "setup" || what == "planted" || what.ends_with("_us") ||
        (is_count && row["file"].starts_with("full"))) {
      continue;
    }
    std::string& facts = facts_by_files[row["file"]];
    if (facts.empty()) {
      facts = '\n' +
              query(
                  "create temp view n as select name, stream, number, engine, r.dur from task t "
                  "join task_run r on task_id = t.id join frame f on f.id = frame_id; "
                  "select stream || ' frames', count(*) from frame group by 1; "
                  "select name || ' graph', group_concat(distinct stream) from n group by 1; "
                  "select name || ' target', group_concat(distinct engine) from n group by 1; "
                  "select name || ' runs', count(*) from n group by 1; "
                  "select what, number from (select name || ' max_frame' what, number, max(dur) "
                  "from n group by 1); "
                  "select 'kernel events', count(*) from slice where category = 'kernel'",
                  row["file"]) +
              '\n';
      std::erase(facts, '"');
    }
    EXPECT_TRUE(contains(facts, fmt::format("\n{},{}\n", what, row["value"]))) << row["file"];
    ++checked;
  }
  EXPECT_GT(checked, 150U);
}

TEST_F(TiovxEmulated, EachSetUpHasItsLimit) {
  for (const char* files : {"pipe.bin", "pipe_clean.bin", "full_?.bin"})
    EXPECT_EQ(limit(files, "fan_graph"), "source, DSP_C7-1, 50") << files;
  EXPECT_EQ(limit("sync.bin", "fan_graph"), "source, DSP_C7-1, 40");
  EXPECT_EQ(limit("pipe_free.bin", "fan_graph"), "bottleneck, DSP_C7-1, 115");
  EXPECT_EQ(limit("pipe_1buf.bin", "fan_graph"), "buffers, pre to infer, 67");
  EXPECT_EQ(limit("stream.bin", "stream_graph"), "bottleneck, CAPTURE1, 49");
  EXPECT_EQ(limit("seq_?.bin", "second_graph"), "source, DSP-1, 50");
  for (const char* files : {"two_?.bin", "two_host.bin"}) {
    EXPECT_EQ(limit(files, "cam_graph"), "source, DSP_C7-1, 50") << files;
    EXPECT_EQ(limit(files, "lidar_graph"), "source, DSP_C7-1, 25") << files;
  }
}

TEST_F(TiovxEmulated, EachPlantIsTheFirstCause) {
  for (const char* file : {"pipe.bin", "pipe_free.bin", "sync.bin"})
    EXPECT_EQ(cause(file, "fan_graph", 40), "device infer_HWA 30") << file;
  EXPECT_EQ(cause("seq_?.bin", "second_graph", 20), "device b_net 30");
  EXPECT_EQ(cause("stream.bin", "stream_graph", 50), "device proc 30");
  EXPECT_EQ(cause("two_?.bin", "lidar_graph", 20), "device lid_net 30");
  EXPECT_EQ(cause("two_?.bin", "cam_graph", 41), "queue lid_net 22");
  EXPECT_EQ(cause("two_host.bin", "lidar_graph", 20), "device lid_pre 30");
  EXPECT_TRUE(contains(output_of("weft explain pipe_1buf.bin"), "flow ran longer"));
  for (const char* files : {"pipe_clean.bin", "full_?.bin"})
    EXPECT_EQ(ask(files, "fan_graph", ".slow | length"), "0") << files;
}

TEST_F(TiovxEmulated, ANodeOnTheHostsTargetHoldsUpAnotherGraph) {
  EXPECT_EQ(cause("two_host.bin", "cam_graph", 40), "queue lid_pre 30");
  EXPECT_EQ(cause("two_host.bin", "cam_graph", 41), "queue lid_pre 10");
  EXPECT_EQ(query("select distinct engine from task join task_run on task_id = id "
                  "where name like 'completion of %'",
                  "two_host.bin"),
            "MPU-0");
}

TEST_F(TiovxEmulated, OnlyOneBufferAnEdgeIsEverWaitedFor) {
  EXPECT_EQ(buffer_edges("pipe_1buf.bin"),
            "flow,post,1,99\ninfer,post,1,99\npre,flow,1,99\npre,infer,1,99");
  for (const char* files : {"pipe.bin", "pipe_clean.bin", "pipe_free.bin", "sync.bin", "full_?.bin",
                            "two_?.bin", "two_host.bin", "stream.bin", "seq_?.bin"}) {
    EXPECT_EQ(buffer_edges(files), "") << files;
  }
}

TEST_F(TiovxEmulated, ATargetThatLacksABufferIsIdleForItsReader) {
  EXPECT_TRUE(contains(output_of("weft explain pipe_1buf.bin --throughput"),
                       "Engine DSP_C7-1 of TIOVX was idle 44% of the whole trace\n"
                       "  44%  its next task waited for post\n"));
}

TEST_F(TiovxEmulated, GraphsInTurnAreOneDevice) {
  EXPECT_EQ(query("select device, name from track order by 2", "seq_1.bin seq_0.bin"),
            "TIOVX,DSP-1\nTIOVX,DSP-2\nTIOVX,DSP_C7-1");
  EXPECT_EQ(run("weft summary seq_?.bin").err, "");
}

}  // namespace
}  // namespace weft::test
