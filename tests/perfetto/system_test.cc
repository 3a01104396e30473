#include "perfetto/packets.h"
#include "perfetto/samples.h"

namespace weft::test::pf {
namespace {

using Ftrace = PerfettoTest;
using Statistics = PerfettoTest;
using Ucp = PerfettoTest;

constexpr const char* kSched =
    "select ts, dur, cpu, tid, end_state from sched join thread using (utid) order by ts";
constexpr const char* kCounters =
    "select ts, category, name, value, unit from counter join track on id = track_id order by ts, "
    "id";

TEST_F(Ftrace, CompactEventsOfSeveralCpusGiveStates) {
  given(compact_trace());
  EXPECT_EQ(rows(kSched), "100,100,0,8,S\n150,250,1,20,R+\n350,250,0,8,D\n500,100,1,20,");
  EXPECT_EQ(rows("select ts, dur, state, woken_by, waker.name from thread_state s join thread t "
                 "using (utid) left join thread waker on waker.utid = waker_utid where t.tid = 8"),
            "100,100,Running,,\n200,100,S,,\n300,50,R,thread,net\n350,250,Running,,\n600,0,D,,");
  EXPECT_EQ(rows("select t.name, p.name, cmdline, kernel_only from thread t join process p "
                 "using (upid) where tid = 8"),
            "ui,/bin/app,/bin/app -v,1");
  EXPECT_EQ(rows("select name, value from metadata"),
            "kernel release,6.1.0\nscheduled threads,all");
  EXPECT_EQ(warnings(), "");
  // Perfetto spends each CPU's first compact switch on learning who runs.
  const std::string states =
      "select ts, dur, tid, state from thread_state join thread using (utid) "
      "where ts between 200 and 499 and tid != 0";
  expect_same(states, states);
}

TEST_F(Ftrace, StatesFollowTheKernelsVersion) {
  const std::string switches =
      bundle(0, switch_to(1, 0, 0, 1, "a") + switch_to(2, 1, 0x402, 2, "b") +
                    switch_to(3, 2, 0x800, 3, "c") + switch_to(4, 3, 0x82, 0, ""));
  given(switches + packet(sub(45, sub(1, sub(3, "4.4.0")))));
  EXPECT_EQ(rows("select end_state from sched where utid is not null"), "I\nR+\nD");
}

TEST_F(Ftrace, InterruptsWakeWithoutAWaker) {
  given(bundle(0, switch_to(1, 0, 0, 5, "bystander") + waking(2, 5, 6, 0x08) +
                      ftrace(3, 5, 24, num(1, 3)) + ftrace(4, 5, 36, num(1, 30) + sub(2, "eth0")) +
                      ftrace(5, 5, 37, num(1, 30)) + waking(6, 5, 7) + ftrace(7, 5, 25, num(1, 3)) +
                      switch_to(8, 5, 1, 0, "") + waking(9, 0, 5)));
  EXPECT_EQ(rows("select ts, woken_by, waker_utid from thread_state where state = 'R'"),
            "2,interrupt,\n6,interrupt,\n9,idle,");
  EXPECT_EQ(rows("select ts, dur, kind, number, name from interrupt"),
            "3,4,soft,3,NET_RX\n4,1,hard,30,eth0");
}

TEST_F(Ftrace, AReusedIdIsAnotherThreadAndJoinsItsOwnEvents) {
  constexpr int64_t kMs = 1'000'000;
  given(thread_track(2, 7, 8, "infer") + slice(7 * kMs, 8 * kMs, 2, "work") +
        bundle(0, switch_to(kMs, 0, 0, 8, "old") + ftrace(2 * kMs, 8, 238, num(2, 8)) +
                      switch_to(3 * kMs, 8, 0x10, 7, "app") +
                      ftrace(4 * kMs, 7, 235, num(1, 8) + sub(2, "app") + num(3, 0x10000)) +
                      ftrace(5 * kMs, 7, 235, num(1, 9) + sub(2, "app")) +
                      switch_to(6 * kMs, 7, 1, 8, "app") +
                      ftrace(9 * kMs, 9, 236, num(1, 9) + sub(2, "app") + sub(3, "gzip"))));
  EXPECT_EQ(rows("select tid, t.name, pid, kernel_only, start_ts / 1000000, end_ts / 1000000, "
                 "(select count(*) from sched where utid = t.utid) from thread t "
                 "left join process using (upid) order by tid, start_ts"),
            "7,app,7,1,,,1\n8,old,,1,,2,1\n8,infer,7,0,4,,1\n9,gzip,9,1,5,,0");
  EXPECT_EQ(rows("select c.name, p.pid from process c join process p on p.upid = c.parent_upid"),
            "gzip,7");
}

TEST_F(Ftrace, AnOverrunIsALossWithNoRows) {
  const auto overruns = [](int phase, int count) {
    return packet(sub(34, num(1, phase) + sub(2, num(1, 0) + num(3, count))));
  };
  given(bundle(0, switch_to(10, 0, 0, 1, "a") + waking(20, 1, 3)) +
        bundle(0, num(3, 1) + switch_to(50, 2, 1, 3, "c") + switch_to(60, 3, 1, 0, "")) +
        overruns(1, 5) + overruns(2, 105));
  EXPECT_EQ(rows(kSched), "10,10,0,1,\n50,10,0,3,S");
  EXPECT_EQ(rows("select source, ts, dur, events, reason, kernel_only from loss"),
            "kernel cpu 0,20,30,100,kernel_overrun,1");
  EXPECT_TRUE(contains(warnings(), "the kernel lost events"));
}

TEST_F(Ftrace, OtherClocksAreConverted) {
  given(packet(sub(6, reading(6, 1000) + reading(5, 0))) +
        bundle(0, num(5, 4) + print(5, 1, "I|1|raw")) +
        bundle(1, num(5, 2) + num(6, 100) + num(7, 2000) + print(107, 2, "I|1|global")));
  EXPECT_EQ(rows("select name, ts from instant"), "raw,1005\nglobal,2007");
}

TEST_F(Ftrace, MarkersBecomeSlicesAndCounters) {
  given(bundle(0, print(1, 8, "B|7|draw|all") + print(2, 8, "S|7|load|1") +
                      print(3, 8, "S|7|load|2") + print(4, 8, "C|7|queued|3") +
                      print(5, 8, "G|7|gpu|blit|9") + print(6, 8, "I|7|vsync")) +
        bundle(1, print(7, 8, "E") + print(8, 9, "F|7|load|1") + print(10, 9, "F|7|load|2") +
                      print(11, 9, "H|7|gpu|9") + print(12, 9, "N|7|gpu|flip") +
                      print(13, 9, "hello")));
  EXPECT_EQ(rows("select s.name, ts, dur, kind, pid from slice s join track t on t.id = track_id "
                 "join process using (upid)"),
            "draw|all,1,6,thread,7\nload,2,6,async,7\nload,3,7,async,7\nblit,5,6,async,7");
  EXPECT_EQ(rows(kCounters), "4,,queued,3,");
  EXPECT_EQ(
      rows("select name, cpu, trim(extract_arg(arg_set_id, 'buf'), char(10)) from kernel_event"),
      "print,1,hello");
  expect_same("select name, ts, dur from slice union all select name, ts, 0 from instant",
              "select name, ts, dur from slice");
}

TEST_F(Statistics, AreNamedAsInOurOwnRecordings) {
  const auto times = [](int user, int idle) {
    return sub(3, num(1, 1) + num(2, user) + num(5, idle));
  };
  given(packet(at(10) + sub(7, sub(1, num(1, 3) + num(2, 2)) + times(100, 100) + num(11, 0) +
                                   num(11, 1800) + sub(10, sub(1, "ddr") + num(2, 933)) +
                                   sub(15, sub(1, "thermal_zone0") + num(2, 41) + sub(3, "soc")))) +
        packet(at(20) + sub(7, times(125, 175))) +
        packet(at(30) + sub(9, sub(1, num(1, 7) + num(3, 4)))) +
        bundle(0, ftrace(40, 0, 13, num(1, 0xffffffff) + num(2, 1)) +
                      ftrace(50, 0, 11, num(1, 600) + num(2, 1))));
  EXPECT_EQ(rows(kCounters),
            "10,memory,MemAvailable,2048,bytes\n10,cpufreq,cpu 1 frequency,1800,kHz\n"
            "10,devfreq,ddr frequency,933,Hz\n10,temperature,soc temperature,41.0,C\n"
            "10,load,cpu 1 load,25.0,%\n30,memory,VmRSS,4096,bytes\n"
            "40,cpuidle,cpu 1 idle state,-1,\n50,cpufreq,cpu 1 frequency,600,kHz");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Statistics, OfAVendorCostNoOthers) {
  given(packet(at(1) + sub(7, sub(1000, "raw") + sub(15, "\xff") + num(10, 3) +
                                  sub(1, num(1, 2) + num(2, 1)))));
  EXPECT_EQ(rows(kCounters), "1,memory,MemFree,1024,bytes");
  EXPECT_EQ(stats(), "vendor_field_not_read,3");
  EXPECT_TRUE(contains(warnings(), "ucp_traceprocessor"));
}

TEST_F(Ucp, ALifecycleIsATaskAndAFrame) {
  given(ucp_trace(Bpu::kBothTracks));
  EXPECT_EQ(
      rows("select name, device, create_ts, submit_ts, wait_ts, start_ts, finish_ts, done_ts, "
           "release_ts, extract_arg(arg_set_id, 'uid'), extract_arg(arg_set_id, 'task_id') "
           "from task where id = 1"),
      "hbDNNInfer,BPU,20000000,20100000,20110000,20200000,22000000,22400000,22500000,3,1");
  EXPECT_EQ(rows("select name from slice where task_id = 1"), "resnet\nOpInfer");
  EXPECT_EQ(rows("select count(*), max(number), max(dur) from frame"), "20,19,7400000");
  EXPECT_EQ(rows("select engine, count(*), count(distinct task_id), sum(dur) from task_run"),
            "bpu0_running,20,20,41000000");
  EXPECT_EQ(rows("select sum(dur) from slice where category = 'bpu'"), "41000000");
  EXPECT_EQ(stats(), "ucp_task_inferred,20");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Ucp, ExplainNamesTheSlowRun) {
  for (const Bpu bpu : {Bpu::kFirmwareOnly, Bpu::kBothTracks}) {
    given(ucp_trace(bpu));
    EXPECT_EQ(rows("select number, kind, culprit, excess_ns from cause where rank = 1"),
              "7,device,resnet,5000000");
  }
}

TEST_F(Ucp, TasksWithoutBpuSlicesGiveAWarning) {
  given(ucp_trace(Bpu::kNone));
  EXPECT_EQ(rows("select count(*) from task"), "20");
  EXPECT_TRUE(contains(warnings(), "has UCP tasks but no BPU slices"));
  given(ucp_trace(Bpu::kNone) + packet(at(1) + sub(7, sub(100, "raw"))));
  EXPECT_TRUE(contains(warnings(), "raw BPU data"));
}

TEST_F(Ucp, PartsOfTasksAreKeptAndMarked) {
  const std::string ids = sub(22, "bpu") + arg("task_id", num(4, 9));
  given(thread_track(2, 7, 7, "main") + track(4, sub(2, "BPU1")) +
        slice(1, 2, 2, "hbUCPReleaseTask", flow_end(1)) + slice(3, 4, 4, "a", ids) +
        slice(5, 6, 4, "b", ids) + slice(7, 8, 2, "hbVPResize", flow(1)) +
        slice(9, 10, 2, "LockWait", flow(2)));
  EXPECT_EQ(rows("select name, start_ts, finish_ts, extract_arg(arg_set_id, 'partial') from task"),
            "UCP task,,,1\na,3,6,1\nhbVPResize,,,1");
  EXPECT_EQ(rows("select value from stats where name = 'ucp_task_partial'"), "3");
}

}  // namespace
}  // namespace weft::test::pf
