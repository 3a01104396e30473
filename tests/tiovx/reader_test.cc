#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "import/tiovx/reader.h"
#include "support/recognises.h"
#include "support/shared_data.h"
#include "support/shell.h"
#include "tiovx/log_file.h"
#include "tiovx/simulation.h"

namespace weft::test {
namespace {

const Subject kViss{kNode, 0x7000, "viss"};
const Subject kHwa{kKernel, 0x7000, "viss_HWA"};
const Subject kNet{kNode, 0x7600, "net"};
const Subject kCamera{kGraph, 40, "camera"};
const Subject kIsp{kTarget, 0x306, "VPAC_VISS1"};
const Subject kDsp{kTarget, 0, "DSP-1"};
const std::vector<Subject> kTable = {kHwa, kViss, kNet, kCamera, kIsp, kDsp};

constexpr size_t kRecordsPerFrame = 12;

/// A frame every 10 ms, on two slots.
std::vector<LogRecord> camera_frames(uint32_t count, uint64_t first_us = 1'000'000) {
  std::vector<LogRecord> records;
  for (uint32_t frame = 0; frame < count; ++frame) {
    const uint64_t us = first_us + frame * 10'000;
    const uint32_t slot = frame % 2;
    const Subject graph{kGraph, kCamera.id + 7 * slot};
    records.insert(
        records.end(),
        {starts(graph, us, slot), starts(kIsp, us + 10), starts(kViss, us + 20, slot),
         starts(kHwa, us + 100), ends(kHwa, us + 900), ends(kViss, us + 1020, slot),
         starts(kDsp, us + 1030), ends(kIsp, us + 1035), starts(kNet, us + 1040, slot),
         ends(kNet, us + 8040, slot), ends(kDsp, us + 8050), ends(graph, us + 8100, slot)});
  }
  return records;
}

class Tiovx : public ShellTest {
 protected:
  void write_log(std::string_view name, const std::vector<LogRecord>& records,
                 const std::vector<Subject>& table = kTable) const {
    write(name, log_file(table, records));
  }

  std::string rows(const std::string& sql, const std::string& files = "log.bin") const {
    return query(sql, files);
  }
  std::string repairs(const std::string& files = "log.bin") const {
    return rows("select name, value from stats where name not like '%inferred'", files);
  }
  std::string losses(const std::string& files = "log.bin") const {
    return rows("select reason, ts / 1000, dur / 1000 from loss", files);
  }
  std::string warnings(const std::string& files = "log.bin") const {
    return run("weft summary " + files).err;
  }
  /// Every row but those about the reading.
  std::string everything(const std::string& files) const {
    return rows(
        "select * from track; select * from slice; select * from frame; select * from task; "
        "select * from task_run; select * from task_dep; select * from args; select * from loss",
        files);
  }
};

TEST_F(Tiovx, GraphsAreFramesAndNodesAreTasks) {
  write_log("log.bin", camera_frames(3));
  EXPECT_EQ(warnings(), "");
  EXPECT_EQ(rows("select stream, number, ts, dur, status from frame"),
            "camera,0,1000000000,8100000,ok\ncamera,1,1010000000,8100000,ok\n"
            "camera,2,1020000000,8100000,ok");
  EXPECT_EQ(rows("select name, task.device, engine, ts - submit_ts, dur, done_ts - finish_ts, "
                 "extract_arg(arg_set_id, 'slot'), extract_arg(arg_set_id, 'inferred') "
                 "from task join task_run on task_id = id where frame_id = 1"),
            "viss,TIOVX,VPAC_VISS1,20000,1000000,,1,1\nnet,TIOVX,DSP-1,1040000,7000000,60000,1,1");
  EXPECT_EQ(rows("select name, category, depth, task_id, frame_id from slice limit 5 offset 5"),
            "VPAC_VISS1,target,0,,\nviss,node,1,2,1\nviss_HWA,kernel,2,2,1\nDSP-1,target,0,,\n"
            "net,node,1,3,1");
  EXPECT_EQ(rows("select * from task_dep"), "1,0\n3,2\n5,4");
  EXPECT_EQ(output_of("weft summary log.bin --json | jq -c '[.devices[].engines[].busy_ns]'"),
            "[21060000,3075000]");
  EXPECT_EQ(rows("select name, value from stats"),
            "tiovx_dependency_inferred,3\ntiovx_graph_inferred,2\ntiovx_target_inferred,2");
}

TEST_F(Tiovx, ReadsCompressedLogsAndIgnoresLeftovers) {
  write_log("log.bin", camera_frames(3));
  write("dirty.bin",
        log_file({{}, kHwa, {}, kViss, kNet, kCamera, {}, kIsp, kDsp}, camera_frames(3), '\xc3'));
  output_of("gzip dirty.bin");
  EXPECT_EQ(everything("dirty.bin.gz"), everything("log.bin"));
  EXPECT_EQ(warnings("dirty.bin.gz"), "");
}

TEST_F(Tiovx, UnnamedIdsGetNamesOfTheirOwn) {
  write_log("log.bin", camera_frames(2), {});
  EXPECT_EQ(rows("select distinct name from slice union all select distinct stream from frame"),
            "target 0x306\nnode 0x7000\nnode 0x7000 event 0\ntarget 0x0\nnode 0x7600\ngraph 0x28");
  EXPECT_EQ(repairs(), "tiovx_id_unnamed,6");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Tiovx, NamesOutliveDisable) {
  const std::vector<LogRecord> records = camera_frames(4);
  write_log("log.bin", records);
  write_log("enabled.bin", part_of(records, 0, 15));
  write_log("disabled.bin", part_of(records, 15), {});
  write_log("unnamed.bin", records, {});
  write_log("table.bin", {});
  EXPECT_EQ(everything("disabled.bin enabled.bin"), everything("log.bin"));
  EXPECT_EQ(everything("unnamed.bin table.bin"), everything("log.bin"));
}

TEST_F(Tiovx, ThousandsOfExportsNeedFewDescriptors) {
  const std::vector<LogRecord> records = camera_frames(500);
  write_log("whole.bin", records);
  for (size_t i = 0; i < records.size(); i += 5) {
    write_log(fmt::format("log_{}.bin", i / 5), part_of(records, i, i + 5));
  }
  EXPECT_EQ(output_of("ulimit -n 64; weft summary log_*.bin 2>&1"),
            output_of("weft summary whole.bin 2>&1"));
}

TEST_F(Tiovx, RepeatedRecordsAreReadOnce) {
  const std::vector<LogRecord> records = camera_frames(4);
  write_log("log.bin", records);
  write_log("back.bin", part_of(records, 17));
  output_of("head -c 10500 log.bin >cut.bin");
  for (const char* files : {"log.bin log.bin", "back.bin log.bin", "cut.bin log.bin"}) {
    EXPECT_EQ(everything(files), everything("log.bin")) << files;
  }
  output_of("cp log.bin copy.bin");
  EXPECT_EQ(repairs("copy.bin log.bin"), "tiovx_export_repeated,1");
}

TEST_F(Tiovx, JoinedFilesMayBeCutAndHaveShortNames) {
  const std::vector<LogRecord> records = camera_frames(4);
  const std::vector<Subject> table = {kNet, kViss, kHwa, kCamera, kIsp, kDsp};
  const std::string first = log_file(table, part_of(records, 0, 25));
  for (size_t cut = 1; cut <= 24; ++cut) {
    write("log.bin", first.substr(0, first.size() - cut) + log_file(table, part_of(records, 24)));
    EXPECT_EQ(rows("select count(dur), (select count(*) from slice) from frame"), "4,20") << cut;
    EXPECT_EQ(repairs(), cut == 24 ? "" : "truncated_input,1") << cut;
  }
}

TEST_F(Tiovx, StaleTailIsLeftOut) {
  const std::string fresh = log_file(kTable, camera_frames(20, 5'000'000));
  write("fresh.bin", fresh);
  // The second is of another boot, with a like uptime.
  for (const uint64_t old_start : {1'000'000, 4'830'000}) {
    write("log.bin", fresh + log_file(kTable, camera_frames(30, old_start)).substr(fresh.size()));
    EXPECT_EQ(everything("log.bin"), everything("fresh.bin"));
    EXPECT_EQ(repairs(), "tiovx_stale_record,120");
    EXPECT_TRUE(contains(warnings(), "log.bin: at byte 16000: left out a record of an older"));
  }
}

TEST_F(Tiovx, RecordsOutOfOrderAreNotStale) {
  std::vector<LogRecord> records = camera_frames(4);
  write_log("sorted.bin", records);
  std::swap(records[0], records[1]);
  // The first frame's end waits 12 ms for the lock.
  std::rotate(records.begin() + 11, records.begin() + 12, records.begin() + 21);
  write_log("log.bin", records);
  EXPECT_EQ(everything("log.bin"), everything("sorted.bin"));
  EXPECT_EQ(repairs(), "tiovx_record_out_of_order,2");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Tiovx, KernelEventsMayHaveAnyTime) {
  std::vector<LogRecord> records = camera_frames(4);
  records[15].us = 5;
  records[16].us = 9;
  std::swap(records[27].us, records[28].us);
  records.erase(records.begin() + 40);
  write_log("log.bin", records);
  EXPECT_EQ(rows("select frame_id, dur, incomplete from slice where category = 'kernel'"),
            "1,4000,0\n0,800000,0\n3,920000,1");
  EXPECT_EQ(rows("select count(dur), (select count(*) from loss) from frame"), "4,0");
  EXPECT_TRUE(contains(repairs(), "negative_duration,1"));
}

TEST_F(Tiovx, FullQueueWithinAnExport) {
  std::vector<LogRecord> records = camera_frames(8);
  records.erase(records.begin() + 2 * kRecordsPerFrame + 9,
                records.begin() + 5 * kRecordsPerFrame + 9);
  write_log("log.bin", records);
  EXPECT_EQ(losses(), "buffer_full,1021040,37000");
  EXPECT_EQ(rows("select dur, incomplete from task_run where engine = 'DSP-1' limit 3 offset 1"),
            "7000000,0\n0,1\n7000000,0");
  EXPECT_EQ(rows("select max(dur) from slice"), "7020000");
  EXPECT_EQ(repairs(), "begin_without_end,3\nend_without_begin,3\ntiovx_gap,1");
  EXPECT_TRUE(contains(warnings(), "export more often"));
}

TEST_F(Tiovx, StartDoesNotPairWithALaterRunOnItsSlot) {
  const std::vector<LogRecord> records = camera_frames(12);
  write_log("a.bin", part_of(records, 0, 4 * kRecordsPerFrame + 9));
  write_log("b.bin", part_of(records, 8 * kRecordsPerFrame + 9));
  EXPECT_EQ(losses("a.bin b.bin"), "buffer_full,1041040,47000");
  EXPECT_EQ(rows("select max(dur), count(*) - count(dur) from frame", "a.bin b.bin"), "8100000,1");
}

TEST_F(Tiovx, CutFile) {
  write_log("whole.bin", camera_frames(2));
  output_of("head -c -60 whole.bin >log.bin; head -c 5000 whole.bin >table.bin");
  EXPECT_EQ(rows("select status from frame"), "ok\nincomplete");
  EXPECT_EQ(losses(), "cut,1011040,0");
  EXPECT_EQ(repairs(), "begin_without_end,3\ntruncated_input,1");
  const Outcome outcome = run("weft summary table.bin");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "table.bin: at byte 5000: the file is cut short"));
}

TEST_F(Tiovx, BadRecordsCostOnlyTheirSpans) {
  std::vector<LogRecord> records = camera_frames(8);
  records[15].is_end = 9;
  records[45].us = UINT64_MAX;
  records.resize(records.size() + 2);
  std::vector<Subject> table = kTable;
  table[0].name = "viss_\xff";
  table.push_back({static_cast<EventClass>(77), 1, "what"});
  write_log("log.bin", records, table);
  EXPECT_EQ(rows("select count(dur), (select count(finish_ts) from task) from frame"), "8,15");
  EXPECT_EQ(repairs(),
            "begin_without_end,1\nend_without_begin,1\nevent_beyond_limit,1\n"
            "invalid_utf8_replaced,1\nmalformed_event,3\ntiovx_name_damaged,1");
  EXPECT_EQ(rows("select reason, count(*) from loss"), "damaged,3");
}

TEST_F(Tiovx, TableWithoutEvents) {
  write_log("log.bin", {});
  for (const char* command : {"summary", "explain", "convert -o out.pftrace"}) {
    const Outcome outcome = run(fmt::format("weft {} log.bin", command));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(contains(outcome.err, "log.bin has no events"));
  }
}

TEST_F(Tiovx, UnrelatedRunsStayApart) {
  write_log("log.bin", camera_frames(4));
  write_log("overlapping.bin", camera_frames(4, 1'000'300));
  std::vector<Subject> table = kTable;
  table[2].name = "lanes";
  write_log("renamed.bin", camera_frames(4, 9'000'000), table);

  const std::string sql =
      "select device, stream, name, count(*), max(finish_ts - start_ts) "
      "from task join frame on frame.id = frame_id group by 1, 2, 3";
  const std::string first = "TIOVX,camera,net,4,7000000\nTIOVX,camera,viss,4,1000000\n";
  const std::string last = ",4,7000000\nTIOVX #2,camera #2,viss #2,4,1000000";
  EXPECT_EQ(rows(sql, "overlapping.bin log.bin"), first + "TIOVX #2,camera #2,net #2" + last);
  EXPECT_EQ(rows(sql, "renamed.bin log.bin"), first + "TIOVX #2,camera #2,lanes" + last);
  EXPECT_TRUE(contains(warnings("renamed.bin log.bin"), "share no clock"));
  EXPECT_EQ(repairs("renamed.bin log.bin"), "tiovx_unrelated_run,1");
}

TEST_F(Tiovx, ANodeThatHoldsUpTheEndOfFramesIsOnTheHostsTarget) {
  const Subject host{kTarget, 0x500, "MPU-0"};
  const Subject logger{kNode, 0x9000, "logger"};
  const auto completions = [&](std::initializer_list<std::pair<uint64_t, uint64_t>> runs) {
    std::vector<LogRecord> records = camera_frames(4);
    records[2 * kRecordsPerFrame - 1].us = 1'019'500;
    for (const auto& [start, end] : runs) {
      records.insert(records.end(), {starts(host, start - 2), starts(logger, start),
                                     ends(logger, end), ends(host, end + 2)});
    }
    std::ranges::stable_sort(records, {}, &LogRecord::us);
    write_log("log.bin", records, {kViss, kNet, kCamera, kIsp, kDsp, logger, host});
    return rows(
        "select name, frame_id, engine, done_ts / 1000 from task join task_run on task_id = id "
        "where name like 'completion%'");
  };
  EXPECT_EQ(completions({{1'017'000, 1'019'490}}), "completion of camera,1,MPU-0,1019500");
  EXPECT_EQ(completions({{1'017'000, 1'018'700}, {1'018'710, 1'019'490}}),
            "completion of camera,1,MPU-0,1019500");
  // It began too late, or ended too soon, to be the reason; or another frame ended while it ran.
  EXPECT_EQ(completions({{1'019'000, 1'019'490}}), "");
  EXPECT_EQ(completions({{1'017'000, 1'018'800}}), "");
  EXPECT_EQ(completions({{1'017'000, 1'019'490}, {1'027'000, 1'029'000}}), "");
}

TEST_F(Tiovx, GraphsBuiltAlikeAndRunInStep) {
  const SimulatedGraph left{"left", {40, 41}, 1'000'000,
                            20'000, 10,       {{kViss, kIsp, 2000}, {kNet, kDsp, 7000, {0}}}};
  SimulatedGraph right = left;
  right.name = "right";
  right.ids = {60, 61};
  right.first_us += 100;
  for (SimulatedNode& node : right.nodes) node.subject.id += 0x1000;
  const Simulation truth = simulate({left, right}, {}, 1);
  write_log("log.bin", truth.records, truth.table);
  EXPECT_EQ(rows("select stream, name, count(*) from task join frame on frame.id = frame_id "
                 "group by 1, 2"),
            "left,net,10\nleft,viss,10\nright,node 0x8000,10\nright,node 0x8600,10");
  EXPECT_TRUE(contains(repairs(), "tiovx_graph_guessed,"));
}

TEST_F(Tiovx, AHugeGraphWithoutTargetsKeepsItsTasks) {
  std::vector<LogRecord> records = {starts(kCamera, 1000)};
  for (uint64_t node = 1; node <= 257; ++node) {
    const Subject subject{kNode, node << 16};
    records.insert(records.end(),
                   {starts(subject, 1000 + 10 * node), ends(subject, 1005 + 10 * node)});
  }
  records.push_back(ends(kCamera, 4000));
  write_log("log.bin", records, {kCamera});
  EXPECT_EQ(rows("select count(frame_id), (select count(*) from task_dep) from task"), "257,0");
  EXPECT_EQ(repairs(), "tiovx_graph_too_large,1\ntiovx_id_unnamed,257\ntiovx_target_unknown,257");
}

TEST_F(Tiovx, BranchesDependOnTheForkAlone) {
  const Subject other{kTarget, 0x100, "DSP-2"};
  const Simulation truth = simulate({{"diamond",
                                      {40, 41, 42},
                                      1'000'000,
                                      10'000,
                                      10,
                                      {{kViss, kIsp, 2000},
                                       {kNet, kDsp, 7000, {0}},
                                       {{kNode, 0x8000, "flow"}, other, 3000, {0}},
                                       {{kNode, 0x9000, "draw"}, other, 1000, {1, 2}}}}},
                                    {}, 1);
  write_log("log.bin", truth.records, truth.table);
  EXPECT_EQ(rows("select a.name, b.name, count(*) from task_dep join task a on a.id = "
                 "after_task_id join task b on b.id = task_id group by 1, 2"),
            "flow,draw,10\nnet,draw,10\nviss,flow,10\nviss,net,10");
}

TEST_F(Tiovx, RecognisesNothingElse) {
  const auto recognises = [&](const std::string& bytes) {
    write("file", bytes);
    return is_recognised(tiovx::import_format(), path("file"));
  };
  std::vector<Subject> full(128);
  for (uint64_t i = 0; i < full.size(); ++i) full[i] = {kNode, i + 1, fmt::format("node_{}", i)};
  EXPECT_TRUE(recognises(log_file(full, {})));

  std::string small_numbers(20'000, '\0');
  EXPECT_FALSE(recognises(small_numbers));
  for (size_t i = 0; i < small_numbers.size(); i += 4)
    small_numbers[i] = static_cast<char>(1 + i % 3);
  EXPECT_FALSE(recognises(small_numbers));
  EXPECT_FALSE(recognises(""));
  EXPECT_FALSE(recognises(std::string(20'000, '\xff')));
  EXPECT_FALSE(recognises("x" + log_file(kTable, camera_frames(1))));
  EXPECT_FALSE(is_recognised(tiovx::import_format(), WEFT_BINARY_DIR "/bin/weft"));
}

class TiovxSamples : public Tiovx {
 protected:
  void SetUp() override {
    WEFT_REQUIRE_SHARED_DATA();
    output_of(fmt::format("cp '{}'/* .", shared_data("tiovx-synthetic")));
  }

  /// The changes in one of TI's waveforms, as "time,signal,value", of the signals that it declares.
  std::multiset<std::string> changes_in(const std::string& vcd) const {
    std::map<std::string, std::string> names;
    std::multiset<std::string> changes;
    std::istringstream lines(read(vcd));
    std::string time;
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string value;
      std::string code;
      if (line.starts_with("$var")) {
        words >> code >> code >> code >> code >> std::ws;
        std::getline(words, value, '$');
        names[code] = value.substr(0, value.size() - 1);
      } else if (line.starts_with('#')) {
        time = line.substr(1);
      } else if (words >> value >> code && names.contains(code)) {
        const std::string level =
            value == "bZ" ? "Z" : std::to_string(stoi(value.substr(1), nullptr, 2));
        changes.insert(fmt::format("{},{},{}", time, names[code], level));
      }
    }
    return changes;
  }
};

TEST_F(TiovxSamples, MeetTheStatisticsOfTisConverter) {
  constexpr const char* kRecordsAccountedFor =
      "(select sum(2 - incomplete) from slice) + (select count(*) + count(dur) from frame) + "
      "(select total(value) from stats where name in ('end_without_begin', 'tiovx_stale_record'))";
  size_t checked = 0;
  for (auto& row : shared_table("TRUTH.tsv")) {
    if (!row["local_path"].starts_with("tiovx")) continue;
    const std::string& fact = row["fact"];
    const std::string sql =
        fact == "event records"
            ? fmt::format("select {} = {}", kRecordsAccountedFor, row["value"])
            : fmt::format(
                  "select printf('%d %d %d %d %d', min(dur) / 1000, max(dur) / 1000, "
                  "avg(dur) / 1000, count(*), sum(dur > 33333000)) = '{}' "
                  "from slice where name = '{}'",
                  row["value"], fact.substr(0, fact.find(" min/")));
    EXPECT_EQ(rows(sql, shared_data(row["local_path"])), "1") << row["local_path"] << ": " << fact;
    ++checked;
  }
  EXPECT_EQ(checked, 25U);
}

TEST_F(TiovxSamples, HaveTheWaveformsOfTisConverter) {
  for (const std::string name : {"pipeline", "custom_events", "periodic_0"}) {
    std::istringstream lines(
        rows("with s as (select *, ts - origin_ts as t, extract_arg(arg_set_id, 'slot') as slot "
             "from slice, trace_bounds where name not like 'node 0x%') "
             "select t / 1000, name, ifnull(slot, 1) from s union all "
             "select (t + dur) / 1000, name, iif(slot is null, 0, 'Z') from s where not incomplete",
             name + ".bin"));
    std::multiset<std::string> changes;
    for (std::string line; std::getline(lines, line);) changes.insert(line);
    EXPECT_EQ(changes, changes_in(name + ".vcd"));
  }
}

TEST_F(TiovxSamples, PartsEqualTheWhole) {
  EXPECT_EQ(everything("periodic_1.bin periodic_0.bin"), everything("pipeline.bin"));
  EXPECT_EQ(everything("concatenated.bin"), everything("pipeline.bin"));
  EXPECT_EQ(everything("same_name_overwritten.bin"), everything("periodic_1.bin"));
  EXPECT_TRUE(contains(repairs("same_name_overwritten.bin"), "tiovx_stale_record,146"));
  EXPECT_EQ(warnings("concatenated.bin") + warnings("custom_events.bin"), "");
}

TEST_F(TiovxSamples, ExplainNamesTheOutlierForTheFramesBehindIt) {
  EXPECT_TRUE(contains(output_of("weft explain pipeline.bin"), "made frame 8 late: ODTIDLNode"));
  EXPECT_EQ(rows("select number, kind, culprit, origin_frame from cause where rank = 1",
                 "pipeline.bin --deadline 50ms"),
            "7,device,ODTIDLNode,7\n8,device,ODTIDLNode,7\n9,device,ODTIDLNode,7\n"
            "10,device,ODTIDLNode,7");
}

}  // namespace
}  // namespace weft::test
