// The sectioned CSV files, and which of a folder's files make a run.
#include "support/shell.h"
#include "xrt/run_writer.h"

namespace weft::test {
namespace {

class XrtCsv : public ShellTest {
 protected:
  std::string rows(const std::string& sql) const { return query(sql, "."); }
  std::string stats() const { return rows("select name, value from stats"); }
  std::string messages(const std::string& paths = ".") const {
    return run("weft query " + paths + " -e 'select 1'").err;
  }
  std::string tasks() const {
    return rows(
        "select name, submit_ts / 1000, start_ts / 1000, finish_ts / 1000, wait_ts / 1000, "
        "done_ts / 1000 from task");
  }
  std::string flows() const {
    return rows(
        "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = "
        "slice_in order by a.ts, b.ts");
  }
  void write_call(const std::string& name, const std::string& function, int pid = 70) const {
    Csv csv(kNativeRows, 1, pid);
    csv.call(10, 20, function);
    write(name, csv.text());
  }

  Csv native{kNativeRows, 1};
  Csv opencl{kOpenClRows, 1001};
  Csv device{kDeviceRows, 2001};
};

TEST_F(XrtCsv, KeepsCallsOfThreadsThatOverlap) {
  native.call(10, 30, "a");
  native.call(20, 40, "b, with a comma");
  write("native_trace.csv", native.text());
  EXPECT_EQ(rows("select ts, dur, s.name, depth, t.name, tid, pid from slice s, thread t, process"),
            "10000,20000,a,0,Native API,,70\n20000,20000,\"b, with a comma\",0,Native API,,70");
}

TEST_F(XrtCsv, ReadsTimesToTheNanosecond) {
  native.events = "1,0,9007199254.740993,1,API_CALL\n2,1,9007199255.5,1,API_CALL\n";
  write("native_trace.csv", native.text());
  EXPECT_EQ(rows("select ts, dur from slice"), "9007199254740993,759007");
}

TEST_F(XrtCsv, CountsABufferSyncOnceThoughItsIdsRepeat) {
  const std::string sync = native.cell("xrt::bo::sync");
  native.events = fmt::format(
      "1,0,1.0,1,API_CALL{0}\n1,0,1.0,3,API_CALL\n2,1,2.0,1,API_CALL{0}\n2,1,2.0,3,API_CALL\n",
      sync);
  write("native_trace.csv", native.text());
  EXPECT_EQ(rows("select name from slice"), "xrt::bo::sync");
  EXPECT_EQ(tasks(), "write,1000,1000,2000,1000,2000");
  EXPECT_EQ(messages(), "");
}

TEST_F(XrtCsv, MakesOneTaskOfCallEnqueueAndExecution) {
  opencl.call(10, 20, "clEnqueueWriteBuffer", 2);
  const uint64_t id = opencl.span(30, 90, 4, "WRITE_BUFFER,4096,0x100" + opencl.cell("DDR[0]"));
  opencl.call(22, 25, "clEnqueueTask", 2);
  opencl.call(26, 310, "clFinish");
  const uint64_t kernel = opencl.span(100, 300, 6, "KERNEL_ENQUEUE" + opencl.cell("mm2s"));
  opencl.dependencies = fmt::format("{0},{1}\n{0},{1}\n", id + 1, kernel);
  native.call(40, 80, "xrt::bo::sync");
  native.span(40, 80, 3, "API_CALL");
  native.call(105, 110, "xrt::run::start");
  device.span(120, 280, 1, "KERNEL");
  write("opencl_trace.csv", opencl.text());
  write("native_trace.csv", native.text());
  write("device_trace_0.csv", device.text());

  EXPECT_EQ(tasks(), "write,10,30,90,,\nmm2s,22,120,280,26,310");
  EXPECT_EQ(flows(), "clEnqueueWriteBuffer,write\nclEnqueueTask,mm2s\nmm2s,clFinish\nmm2s,mm2s");
  EXPECT_EQ(rows("select device, engine from task_run"), "card,host write\ncard,mm2s_1");
  EXPECT_EQ(rows("select * from task_dep"), "1,0");
  EXPECT_EQ(rows("select key, coalesce(int_value, string_value) from task join args using "
                 "(arg_set_id) where id = 0"),
            "bytes,4096\naddress,256\nbank,DDR[0]\ninferred,1");
  EXPECT_EQ(stats(),
            "xrt_dependency_repeated,1\nxrt_link_inferred,4\nxrt_transfer_in_two_layers,1");
}

TEST_F(XrtCsv, ReadsLowOverheadAndUserEventsAndCopies) {
  Csv lop("Group_Start,Low Overhead OpenCL Host Trace\nDynamic_Row,1,General\n", 1);
  lop.call(10, 20, "clEnqueueTask");
  lop.span(30, 40, 5, "LOP_KERNEL_ENQUEUE");
  lop.span(50, 60, 3, "LOP_READ_BUFFER,0x7f");
  lop.span(70, 80, 4, "COPY_BUFFER,1,64,4096" + lop.cell("A") + ",8192" + lop.cell("B") + ",0x7f");
  Csv user("Dynamic_Row,1,General\n", 101);
  user.span(5, 90, 1, "USER_RANGE" + user.cell("step") + user.cell("a tip"));
  user.edge(0, 7, 1, "USER_MARKER" + user.cell("here"));
  write("lop_trace.csv", lop.text());
  write("user_events.csv", user.text());
  EXPECT_EQ(rows("select name, depth, extract_arg(arg_set_id, 'tooltip'), extract_arg(arg_set_id, "
                 "'source_bank'), extract_arg(arg_set_id, 'bytes') from slice"),
            "step,0,a tip,,\nclEnqueueTask,1,,,\nkernel,0,,,\nread,0,,,\ncopy,0,,A,64");
  EXPECT_EQ(rows("select ts, name from instant"), "7000,here");
  EXPECT_EQ(tasks(), "kernel,10,30,40,,\nread,,50,60,,\ncopy,,70,80,,");
}

TEST_F(XrtCsv, GivesAnExecutionOnlyTheStallsThatHoldItUp) {
  device.span(100, 200, 1, "KERNEL");
  device.span(110, 120, 2, "KERNEL_STALL_EXT_MEM");
  device.span(130, 140, 5, "KERNEL_STREAM_WRITE_STALL");
  device.span(150, 160, 6, "KERNEL_STREAM_WRITE_STARVE");
  device.span(170, 180, 3, "KERNEL_READ");
  write("device_trace_0.csv", device.text());
  EXPECT_EQ(rows("select ts, dur, kind, task_id from stall"),
            "110000,10000,memory,0\n130000,10000,stream,0");
  EXPECT_EQ(rows("select t.name, kind from slice join track t on t.id = track_id order by ts"),
            "mm2s_1,engine\nmm2s_1,engine\nmm2s_1/s-ai_engine_0/S00_AXIS Link Stall,async\n"
            "mm2s_1/s-ai_engine_0/S00_AXIS Link Starve,async\nmm2s_1/gmem Read Channel,engine");
}

TEST_F(XrtCsv, LeavesLaunchesThatCannotBeToldApartUnlinked) {
  native.call(10, 12, "xrt::run::start");
  native.call(13, 15, "xrt::run::start");
  native.call(16, 105, "xrt::run::wait");
  native.call(106, 107, "xrt::run::wait");
  device.span(20, 90, 1, "KERNEL");
  device.span(22, 100, 7, "KERNEL");
  // The device's clock is early here.
  native.call(200, 202, "xrt::run::start");
  native.call(203, 300, "xrt::run::wait");
  device.span(195, 290, 1, "KERNEL");
  write("native_trace.csv", native.text());
  write("device_trace_0.csv", device.text());
  EXPECT_EQ(tasks(), "s2mm,,22,100,16,105\nmm2s,,20,90,,\nmm2s,200,195,290,203,300");
  EXPECT_EQ(stats(), "xrt_call_unlinked,2\nxrt_link_inferred,3");
}

TEST_F(XrtCsv, DoesNotGiveAnExecutionToTheLaunchOfAnUntracedKernel) {
  native.call(10, 12, "xrt::run::start");
  native.call(13, 50, "xrt::run::wait");
  native.call(60, 62, "xrt::run::start");
  native.call(63, 100, "xrt::run::wait");
  device.span(70, 90, 1, "KERNEL");
  write("native_trace.csv", native.text());
  write("device_trace_0.csv", device.text());
  EXPECT_EQ(tasks(), "mm2s,60,70,90,63,100");
}

TEST_F(XrtCsv, InfersARunWithoutADeviceTraceOnlyIfTheHostWaited) {
  native.call(10, 12, "xrt::run::start");
  native.call(13, 50, "xrt::run::wait");
  native.call(60, 62, "xrt::run::start");
  native.call(99, 100, "xrt::run::wait");
  write("native_trace.csv", native.text());
  EXPECT_EQ(tasks(), "kernel,10,12,50,13,50\nkernel,60,,,99,100");
  EXPECT_TRUE(contains(stats(), "xrt_run_inferred,1"));
}

TEST_F(XrtCsv, MakesFramesOfALoopAndExplainsAStall) {
  for (int64_t i = 0, ts = 0; i < 12; ++i) {
    const int64_t stall = i == 7 ? 2000 : 10;
    native.call(ts, ts + 50, "xrt::bo::sync");
    native.span(ts, ts + 50, 3, "API_CALL");
    native.call(ts + 60, ts + 70, "xrt::run::start");
    native.call(ts + 71, ts + 1000 + stall, "xrt::run::wait");
    device.span(ts + 80, ts + 990 + stall, 1, "KERNEL");
    device.span(ts + 100, ts + 100 + stall, 2, "KERNEL_STALL_EXT_MEM");
    ts += stall;
    native.call(ts + 1010, ts + 1040, "xrt::bo::sync");
    native.span(ts + 1010, ts + 1040, 2, "API_CALL");
    ts += 1100;
  }
  write("native_trace.csv", native.text());
  write("device_trace_0.csv", device.text());
  EXPECT_EQ(rows("select stream, count(*), min(dur) from frame"), "mm2s,12,1050000");
  EXPECT_EQ(rows("select number, kind, culprit, excess_ns from cause where rank = 1"),
            "7,stall,memory,1990000");
  EXPECT_TRUE(contains(stats(), "xrt_frame_inferred,12"));
}

TEST_F(XrtCsv, EndsASpanInALaterFileWhoseRowsHaveMoved) {
  const uint64_t id = opencl.edge(0, 10, 6, "KERNEL_ENQUEUE" + opencl.cell("mm2s"));
  write("opencl_trace.csv", opencl.text());
  for (int part = 2; part <= 10; ++part) {
    Csv next("Dynamic_Row_Summary,7,card:design:mm2s,Kernel Enqueue\n", 100 * part);
    if (part == 10) next.edge(id, 500, 7, "KERNEL_ENQUEUE");
    write(fmt::format("{}-opencl_trace.csv", part), next.text());
  }
  for (const char* paths : {".", "opencl_trace.csv", "3-opencl_trace.csv", ". opencl_trace.csv"}) {
    EXPECT_EQ(query("select name, dur, incomplete from slice", paths), "mm2s,490000,0") << paths;
    EXPECT_EQ(messages(paths), "");
  }
  output_of("rm 4-*");
  EXPECT_TRUE(contains(messages(), "is missing (4-opencl_trace.csv comes before it)"));
}

TEST_F(XrtCsv, ShowsAFullBufferAsLoss) {
  device.span(100, 200, 1, "KERNEL");
  native.call(10, 900, "a");
  write("device_trace_0.csv", device.text());
  write("native_trace.csv", native.text());
  write("summary.csv",
        "Profile Summary\nProfiled application: host\n\nCompute Unit Utilization\nDevice,Compute "
        "Unit\ncard-0,mm2s_1,mm2s,1:1:1,1:1:1,5,\n\nGuidance Parameters\n"
        "CU_CALLS,card-0|mm2s_1,1,\nTRACE_BUFFER_FULL,card-0,true\n");
  EXPECT_EQ(rows("select source, ts, dur, events, reason from loss"),
            "device card,200000,700000,4,buffer_full");
  EXPECT_TRUE(contains(messages(), "missed 4 executions; raise trace_buffer_size"));
  EXPECT_TRUE(contains(messages("summary.csv"), "Profile Summary, which has statistics and no"));
}

TEST_F(XrtCsv, FindsListedFilesCompressedAndNeverOutsideTheFolder) {
  output_of("mkdir run");
  write_call("run/native_trace.csv", "a");
  write_call("run/unlisted.csv", "unlisted");
  write_call("outside.csv", "outside");
  write("run/empty.csv", "");
  write("run/xclbin.run_summary",
        run_summary({"native_trace.csv", "../outside.csv", path("outside.csv"), "empty.csv"}));
  output_of("gzip run/native_trace.csv; zstd -q --rm run/xclbin.run_summary");
  EXPECT_EQ(query("select name from slice", "run/xclbin.run_summary.zst"), "a");
  EXPECT_EQ(messages("run/xclbin.run_summary.zst"),
            "weft: run/xclbin.run_summary.zst: a file of the run is missing (outside.csv); 1 more "
            "like it\nweft: run/empty.csv: the file is empty\n");
}

TEST_F(XrtCsv, LeavesOutFilesOfAnotherRun) {
  write_call("native_trace.csv", "ours");
  write_call("2-native_trace.csv", "theirs", 71);
  write("xrt.run_summary", run_summary({"native_trace.csv"}));
  EXPECT_EQ(rows("select name from slice"), "ours");
  EXPECT_TRUE(contains(messages(), "another run (its PID is 71, and the run's is 70)"));
  EXPECT_EQ(stats(), "xrt_file_of_other_run,1");
}

TEST_F(XrtCsv, ReadsTheFolderOfABrokenSummary) {
  write_call("native_trace.csv", "a");
  write("xrt.run_summary", R"({"generation": {}, "files": )" + std::string(100'000, '['));
  EXPECT_EQ(query("select name from slice", "xrt.run_summary"), "a");
  EXPECT_TRUE(contains(messages(), "nested deeper than the limit of 128"));
  EXPECT_EQ(stats(), "xrt_run_summary_unreadable,1");
}

TEST_F(XrtCsv, CountsEachFileThatItLeavesOut) {
  write_call("native_trace.csv", "a");
  write("empty.csv", "");
  write("foreign.csv", "a,b\n1,2\n");
  write("timeline_trace.csv", "Timeline Trace\n");
  std::string summary = run_summary(
      {"native_trace.csv", "empty.csv", "foreign.csv", "timeline_trace.csv", "gone.csv"});
  summary.insert(summary.find('[') + 1, R"({"name": "power.csv", "type": "XRT_POWER_PROFILE"},)");
  write("xrt.run_summary", summary);
  EXPECT_EQ(rows("select name from slice"), "a");
  EXPECT_EQ(stats(),
            "xrt_file_empty,1\nxrt_file_missing,1\nxrt_file_of_other_type,1\n"
            "xrt_file_old_format,1\nxrt_file_unreadable,1");
}

TEST_F(XrtCsv, KeepsAnUnknownEventOnceAndNoDependencyOnIt) {
  const uint64_t id = opencl.span(10, 20, 1, "NEW_KIND");
  write("opencl_trace.csv", opencl.text());
  opencl.dependencies = fmt::format("{},{}\n", id + 1, id);
  write("2-opencl_trace.csv", opencl.text());
  EXPECT_EQ(rows("select name, dur from slice"), "NEW_KIND,10000");
  EXPECT_EQ(stats(),
            "xrt_dependency_unresolved,1\nxrt_event_type_unknown,2\nxrt_span_in_two_files,1");
}

TEST_F(XrtCsv, NamesWhatItCannotRead) {
  write("timeline_trace.csv", "Timeline Trace\nGenerated on: 2020-12-01\n");
  EXPECT_TRUE(contains(messages(), "XRT 2020.2 or earlier, an old format"));
  write("xrt.run_summary", run_summary({"native_trace.csv"}));
  EXPECT_TRUE(contains(messages("xrt.run_summary"), "lists native_trace.csv, which is missing"));
  native.events = "nonsense\n";
  write("native_trace.csv", native.text());
  EXPECT_TRUE(contains(messages("native_trace.csv"), "(nonsense); no sound event is left"));
  output_of("tr , ';' < native_trace.csv > saved.csv");
  EXPECT_TRUE(contains(messages("saved.csv"), "saved.csv:2: left out a file whose cells are"));
}

TEST_F(XrtCsv, SaysWhyARunHasNoEvents) {
  write("device_trace_0.csv",
        Csv("Group_Start,card\nGroup_Start,Compute Unit add_1 - No Trace\n", 1).text());
  EXPECT_EQ(rows("select count(*) from slice"), "0");
  EXPECT_TRUE(contains(messages(), "no events: compute unit add_1 was built without monitors"));
}

TEST_F(XrtCsv, KeepsWhatIsSoundAndCountsEachRepair) {
  native.call(10, 20, "sound");
  native.call(40, 30, "backward");
  native.edge(0, 15, 1, "API_CALL" + native.cell("open"));
  native.edge(999, 50, 1, "API_CALL");
  native.events += "8,0,1e999,1,API_CALL\n";
  const std::string text = native.text();
  write("native_trace.csv", text.substr(0, text.find("\nDEPENDENCIES")) + "9,0,0.0");
  EXPECT_EQ(rows("select name, dur, incomplete from slice"), "sound,10000,0\nopen,35000,1");
  EXPECT_EQ(rows("select name from stats where value = 1 and name != 'overlapping_slices'"),
            "begin_without_end\nend_without_begin\nmalformed_event\nnegative_duration\n"
            "truncated_input");
  EXPECT_TRUE(contains(messages(), "native_trace.csv:25: a slice never ends"));
}

TEST_F(XrtCsv, ReadsTextAsUsersSaveIt) {
  native.call(10, 20, "größe");
  write("clean", native.text());
  for (const char* save : {"sed 's/$/\\r/'", "iconv -f UTF-8 -t UTF-16", "sed 's/$/,,,/'",
                           "sed 's/,/ , /g; G'", "sed '1s/^/\\xef\\xbb\\xbf/; s/EVENTS/Events/'"}) {
    output_of(fmt::format("{} < clean > saved.csv", save));
    EXPECT_EQ(query("select ts, dur, name from slice", "saved.csv"), "10000,10000,größe") << save;
    EXPECT_EQ(messages("saved.csv"), "") << save;
  }
}

}  // namespace
}  // namespace weft::test
