// The AI Engine, and runs in which it shares a timeline with the host and the programmable logic.
#include <random>

#include "base/error.h"
#include "import/load.h"
#include "support/shell.h"
#include "xrt/run_writer.h"

namespace weft::test {
namespace {

constexpr uint64_t kTimerOffset = 5'000'000;

uint64_t cycle_at(int64_t us) { return kTimerOffset + 1000 * static_cast<uint64_t>(us); }

/// The two streams that XRT sets up for a tile. Times are the host's, in microseconds.
struct Tile {
  explicit Tile(uint32_t column)
      : core(0, column, 1, cycle_at(50), true), memory(1, column, 1, cycle_at(50)) {}

  void call(int64_t us, uint64_t address) { edge(kCallSlot, us, address); }
  void leave(int64_t us, uint64_t address) { edge(kReturnSlot, us, address); }
  void edge(int slot, int64_t us, uint64_t address) {
    core.visit(slot, address);
    memory.pulse(slot, cycle_at(us));
  }
  void stall(int slot, int64_t begin, int64_t end) {
    memory.pulse(slot, cycle_at(begin), cycle_at(end) - cycle_at(begin));
  }
  std::string text() const { return core.text() + memory.text(); }

  Stream core;
  Stream memory;
};

class XrtSystem : public ShellTest {
 protected:
  std::string rows(const std::string& sql) const { return query(sql, "."); }
  std::string stats() const { return rows("select name, value from stats"); }
  std::string messages() const { return run("weft query . -e 'select 1'").err; }
  void write_config_and_timestamps() const {
    write("aie_event_runtime_config.json", aie_config({24, 25}));
    write("aie_event_timestamps.bin", aie_timestamps(kTimerOffset, 100'000, 50));
  }

  /// mm2s feeds two tiles, and s2mm drains them. In round 5, the second tile's stream stalls.
  std::vector<std::string> write_system_run() const {
    Csv native(kNativeRows, 1);
    Csv device(kDeviceRows, 1001);
    Tile first(24);
    Tile second(25);
    first.call(60, 0x40);
    for (int64_t round = 0, t = 100; round < 8; ++round) {
      const int64_t delay = round == 5 ? 400 : 2;
      native.call(t, t + 4, "xrt::run::start");
      device.span(t + 6, t + 210 + delay, 7, "KERNEL");
      native.call(t + 10, t + 14, "xrt::run::start");
      device.span(t + 16, t + 80, 1, "KERNEL");
      device.span(t + 20, t + 75, 4, "KERNEL_STREAM_WRITE");
      native.call(t + 20, t + 25, "xrt::graph::run");
      first.stall(kLockStallSlot, t + 26, t + 38);
      native.call(t + 30, t + 40, "xrt::graph::update_port");
      first.call(t + 42, 0x100);
      first.leave(t + 110, 0x2f0);
      second.stall(kLockStallSlot, t + 26, t + 112);
      second.call(t + 114, 0x120);
      second.stall(kStreamStallSlot, t + 150, t + 150 + delay);
      second.leave(t + 200 + delay, 0x4a0);
      native.call(t + 45, t + 205 + delay, round == 7 ? "xrt::graph::end" : "xrt::graph::wait");
      t += delay;
      native.call(t + 206, t + 207, "xrt::run::wait");
      native.call(t + 208, t + 215, "xrt::run::wait");
      if (round == 7) first.leave(t + 203, 0x1f0);
      t += 300;
    }
    write("native_trace.csv", native.text());
    write("device_trace_0.csv", device.text());
    write("aie_trace_0_0.txt", first.text());
    write("aie_trace_0_1.txt", second.text());
    write("aie_trace_0_2.txt", "\n");
    write_config_and_timestamps();
    std::vector<std::string> files = {"native_trace.csv",        "device_trace_0.csv",
                                      "aie_trace_0_0.txt",       "aie_trace_0_1.txt",
                                      "aie_trace_0_2.txt",       "aie_event_runtime_config.json",
                                      "aie_event_timestamps.bin"};
    write("xrt.run_summary", run_summary(files));
    files.emplace_back("xrt.run_summary");
    return files;
  }
};

TEST_F(XrtSystem, PutsAllThreeDomainsOnOneTimelineAndLinksThem) {
  write_system_run();
  EXPECT_EQ(messages(), "");
  EXPECT_EQ(rows("select a.name, a.ts / 1000, b.name, b.ts / 1000 from flow join slice a on a.id = "
                 "slice_out join slice b on b.id = slice_in where a.ts < 400000 order by 2, 4"),
            "xrt::run::start,100,s2mm,106\n"
            "s2mm,106,xrt::run::wait,310\n"
            "xrt::run::start,110,mm2s,116\n"
            "xrt::graph::run,120,function 0x2f0,142\n"
            "xrt::graph::run,120,function 0x4a0,214\n"
            "xrt::graph::update_port,130,function 0x2f0,142\n"
            "function 0x4a0,214,xrt::graph::wait,145");
  EXPECT_EQ(rows("select count(*), sum(extract_arg(arg_set_id, 'inferred')) from task"), "32,32");
  EXPECT_EQ(rows("select device, engine, count(*) from task_run group by 1, 2"),
            "AI Engine,\"tile 24,1\",8\nAI Engine,\"tile 25,1\",8\ncard,mm2s_1,8\ncard,s2mm_1,8");
  EXPECT_EQ(rows("select name, error_ns < 500 from clock"), "AI Engine,1");
  EXPECT_EQ(rows("select t.name from slice s join track t on t.id = track_id where s.name = "
                 "'function 0x1f0'"),
            "\"tile 24,1 main\"");
  EXPECT_TRUE(contains(stats(), "xrt_aie_stream_unused,1"));
}

TEST_F(XrtSystem, BlamesTheLastKernelWaitedForOrElseAStallOfATile) {
  write_system_run();
  EXPECT_EQ(rows("select number, kind, culprit from cause where rank = 1"), "5,device,s2mm");
  output_of("rm device_trace_0.csv");
  EXPECT_EQ(rows("select number, kind, culprit, excess_ns from cause where rank = 1"),
            "5,stall,stream,398000");
}

TEST_F(XrtSystem, LeavesGraphsThatRunTogetherUnlinked) {
  Csv native(kNativeRows, 1);
  native.call(100, 105, "xrt::graph::run");
  native.call(110, 115, "xrt::graph::run");
  native.call(116, 117, "xrt::graph::update_port");
  native.call(120, 300, "xrt::graph::end");
  write("native_trace.csv", native.text());
  for (const uint32_t column : {24, 25}) {
    Tile tile(column);
    tile.call(130, 0x10);
    tile.leave(200, 0x20);
    write(fmt::format("aie_trace_gmio_0_{}.txt", column), tile.text());
  }
  write_config_and_timestamps();
  EXPECT_EQ(rows("select name, submit_ts from task"), "function 0x20,\nfunction 0x20,");
  EXPECT_EQ(rows("select value from stats where name = 'xrt_call_unlinked'"), "3");
}

TEST_F(XrtSystem, NestsFunctionsAndStopsNamingThemWhenTheStreamsDisagree) {
  Tile tile(24);
  tile.leave(55, 0x8);
  tile.call(60, 0x10);
  tile.call(70, 0x110);
  tile.leave(80, 0x220);
  tile.leave(90, 0x120);
  tile.core.visit(kReturnSlot, 0x99);
  tile.call(100, 0x10);
  tile.memory.pulse(4, cycle_at(110));
  Stream interface(4, 6, 0, cycle_at(50));
  interface.pulse(1, cycle_at(120), 2000);
  write("aie_trace_0_0.txt", tile.text() + interface.text());
  write_config_and_timestamps();
  EXPECT_EQ(query("select name, ts, dur, depth, incomplete, extract_arg(arg_set_id, "
                  "'call_address') from slice",
                  "aie_trace_0_0.txt"),
            "function 0x120,60000,30000,0,0,16\nfunction 0x220,70000,10000,1,0,272\n"
            "function,100000,10001,0,1,\nDMA_S2MM_0_START_BD,110000,1,0,1,\n"
            "PORT_STALLED_0,120000,2000,0,1,");
  EXPECT_TRUE(contains(messages(), "tile 24,1 memory: calls and their addresses disagree"));
  EXPECT_TRUE(contains(stats(), "xrt_aie_addresses_out_of_step,1\nxrt_aie_return_without_call,1"));
}

TEST_F(XrtSystem, ShowsSlotsAndCyclesWithoutConfigOrTimestamps) {
  Stream stream(0, 1, 2, 1000);
  stream.pulse(3, 1010, 5);
  stream.pulse(0, 1020);
  write("trace.txt", stream.text());
  EXPECT_EQ(rows("select name, ts, dur from slice"), "slot 3,1010,5\nslot 0,1020,1");
  EXPECT_EQ(rows("select error_ns from clock"), "");
  EXPECT_TRUE(contains(messages(), "shown by slot"));
  EXPECT_TRUE(contains(messages(), "at a nominal 1000 MHz"));
  EXPECT_EQ(stats(), "xrt_aie_stream_unnamed,1\nxrt_aie_unsynchronised,1");
}

TEST_F(XrtSystem, FitsTheOldTimestampsCsvAfterATimerReset) {
  Stream stream(0, 1, 2, 0);
  stream.pulse(0, 5000, 1000);
  write("aie_trace_0_0.txt", stream.text());
  write("aie_event_timestamps.csv",
        "Version: 1.0\nTarget device: edge\nHardware generation: 1\nClock frequency (MHz): 500\n"
        "timestamp1(nsec),timestamp2(nsec),column,row,timer(cycles),\n"
        "100,120,1,0,777000,\n2100,2120,1,0,778000,\n"
        "9990,10010,1,0,1000,\n29990,30010,1,0,11000,\n");
  EXPECT_EQ(rows("select ts, dur from slice"), "18000,2000");
  EXPECT_TRUE(contains(stats(), "xrt_aie_timer_sample,4\nxrt_aie_timer_sample_unused,2"));
}

TEST_F(XrtSystem, KeepsThePulsesBesideWhatItCannotRead) {
  Stream times(0, 1, 2, 0);
  times.pulse(0, 300'000);
  times.frame(0xf8, 1);  // no frame begins so
  times.frame(0xf0ULL << 56 | 400'000, 8);
  times.frame(0x01, 1);
  Stream addresses(0, 2, 2, 0, true);
  addresses.visit(0, 0x10);
  Stream execution(0, 3, 2, 0);
  execution.frame(0xf2ULL << 56, 8);
  write("aie_trace_0_0.txt", times.text() + "0x3\n" + addresses.text() + execution.text());
  write("aie_event_runtime_config.json", R"({"EventTraceConfigs": )" + std::string(200, '['));
  EXPECT_EQ(rows("select ts from slice"), "300000\n400002");
  EXPECT_EQ(stats(),
            "xrt_aie_addresses_unused,1\nxrt_aie_config_unreadable,1\nxrt_aie_execution_trace,1\n"
            "xrt_aie_stream_damaged,1\nxrt_aie_stream_restarted,2\nxrt_aie_stream_unnamed,3\n"
            "xrt_aie_sync_frame,1\nxrt_aie_unsynchronised,1\nxrt_aie_word_skipped,1");
}

TEST_F(XrtSystem, FoldsRepeatsThatWouldFillTheMemory) {
  constexpr int64_t kRepeats = 20'000;
  Stream stream(0, 1, 2, 0);
  stream.frame(0x01, 1);
  for (int i = 0; i < kRepeats; ++i) stream.frame(0xdbff, 2);
  write("trace.txt", stream.text());
  EXPECT_EQ(rows("select count(*) < 1100000, sum(coalesce(extract_arg(arg_set_id, 'pulses'), 1)), "
                 "max(ts) from slice"),
            fmt::format("1,{},{}", kRepeats * 1023 + 1, 2 * (kRepeats * 1023 + 1)));
}

TEST_F(XrtSystem, DoesNotTakeAListOfNumbersForPackets) {
  output_of("seq 1 100 > numbers.txt");
  EXPECT_EQ(run("weft summary numbers.txt").status, 1);
}

TEST_F(XrtSystem, SurvivesDamageToAnyFile) {
  const std::vector<std::string> names = write_system_run();
  const std::string folder = path("");
  std::mt19937 random(5);
  for (int trial = 0; trial < 400; ++trial) {
    const std::string& name = names[random() % names.size()];
    const std::string whole = read(name);
    std::string bytes = whole;
    for (size_t edits = 1 + random() % 6; edits > 0 && !bytes.empty(); --edits) {
      const size_t at = random() % bytes.size();
      switch (random() % 8) {
        case 0: bytes.resize(at); break;
        case 1: bytes.erase(at, random() % 60); break;
        case 2: bytes.insert(at, whole.substr(random() % whole.size(), 200)); break;
        case 3: bytes.insert(at, "999999999"); break;
        case 4: bytes[at] = static_cast<char>(random()); break;
        default: bytes[at] = "0123456789abcdef,-\n"[random() % 19]; break;
      }
    }
    write(name, bytes);
    try {
      const Trace trace = load_trace({&folder, 1}, {}, foreign_formats());
      const auto is_forward = [](Duration dur) { return dur >= 0; };
      ASSERT_FALSE(trace.slices.empty()) << trial;
      ASSERT_TRUE(std::ranges::all_of(trace.slices.column<&Slice::dur>(), is_forward)) << trial;
      ASSERT_TRUE(std::ranges::all_of(trace.stalls.column<&Stall::dur>(), is_forward)) << trial;
      ASSERT_TRUE(std::ranges::all_of(trace.task_runs.column<&TaskRun::dur>(), is_forward));
      for (const Task task : trace.tasks.rows()) ASSERT_TRUE(life_of(task).first) << trial;
    } catch (const Error& error) {
      ADD_FAILURE() << "one damaged file cost the run, in trial " << trial << ": " << error.what();
    }
    write(name, whole);
  }
}

TEST_F(XrtSystem, RepeatsPastTheLimitAreFoldedAndStillCounted) {
  // A start, one pulse, and 1,410 frames that each repeat it 1,023 times.
  output_of(
      "printf '0x%s\\n' >trace.txt 80220000 f0000000 0 1dbffdb ffdbffdb{,,,} "
      "$(for _ in {1..100}; do echo 80220000 ffdbffdb{,,,,,,}; done) "
      "80220000 fffefefe fefefefe{,,,,,}");
  EXPECT_EQ(rows("select count(*) < 1010000, sum(coalesce(extract_arg(arg_set_id, 'pulses'), 1)), "
                 "(select value from stats where name = 'xrt_aie_repeats_folded') from slice"),
            "1," + std::to_string(1 + 1410 * 1023) + ",1");
}

}  // namespace
}  // namespace weft::test
