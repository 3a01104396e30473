// The kernel's events, from `weft record` to SQL and Perfetto.
#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/units.h"
#include "system/system_test.h"

namespace weft::test {
namespace {

constexpr const char* kNoFtrace = "needs root, ftrace and the first pid namespace";
constexpr const char* kNoPerf = "perf is forbidden to ordinary users";
constexpr const char* kNoPerfetto = "cannot get Perfetto's trace processor";

/// Stops the recorder while `threads` runs, and leaves it time to see the end of the loss.
std::string record_behind(const std::string& sources, const std::string& mode) {
  return fmt::format(
      "weft record --sources {} --kernel-buffer 64K -- "
      "sh -c 'kill -STOP $PPID; threads {}; kill -CONT $PPID; sleep 0.3; exec threads rally'",
      sources, mode);
}

class KernelTest : public SystemTest {
 protected:
  Duration steal() const {
    return std::stoll(output_of("awk '/^cpu /{print $9}' /proc/stat")) * 10 * kMillisecond;
  }

  /// Runs `script`, which records `threads mix`.
  void expect_running_times_to_agree(const std::string& script) const {
    const Duration steal_before = steal();
    output_of(script);
    // /proc/stat rounds down.
    const Duration stolen = steal_before == 0 ? 0 : steal() - steal_before + 10 * kMillisecond;
    // A thread may have had the CPU earlier than it was found there.
    const Duration unseen = std::stoll(
        query("select ifnull(sum(a.dur), 0) from sched a join sched b on b.ts = a.ts + a.dur and "
              "a.cpu = b.cpu where a.end_state is null"));
    std::string table = query(R"(
      select track.name, extract_arg(i.arg_set_id, 'cpu_ns'),
             sum(min(s.ts + s.dur, w.ts + w.dur) - max(s.ts, w.ts))
      from slice w join track on track.id = w.track_id
      join instant i on i.track_id = track.id and i.name = 'account'
      join thread_state s on s.utid = track.utid and s.state = 'Running'
      where s.ts < w.ts + w.dur and s.ts + s.dur > w.ts group by w.id)");
    std::ranges::replace(table, ',', ' ');
    std::istringstream rows(table);
    int threads = 0;
    std::string name;
    for (Duration account = 0, running = 0; rows >> name >> account >> running; ++threads) {
      std::cout << fmt::format("{}: {} ns running, {} ns by the kernel\n", name, running, account);
      EXPECT_GE(running + unseen, account * 98 / 100) << name;
      EXPECT_LE(running - stolen, account * 102 / 100) << name;
    }
    EXPECT_EQ(threads, 4);
  }

  /// Perfetto derives its states from switches and wake-ups, by code that is not ours. It cannot
  /// leave a state unknown, so rows beside an unknown time are left out.
  void expect_perfetto_to_agree() const {
    convert();
    write("ours", query(R"(
      select s.ts, s.dur, state, tid, ifnull((select tid from thread where utid = waker_utid), 0)
      from thread_state s join thread using (utid)
      where not incomplete and (select count(*) from thread t where t.tid = thread.tid) = 1
        and exists (select 1 from thread_state b where b.utid = s.utid and b.ts < s.ts
                    and b.ts + b.dur = s.ts and not b.incomplete)
        and not kernel_only)") +
                      "\n");
    write("theirs", perfetto(R"(
      select s.ts, s.dur, state, tid, ifnull((select tid from thread where utid = waker_utid), 0)
      from thread_state s join thread using (utid))") +
                        "\n");
    const int rows = std::stoi(output_of("wc -l < ours"));
    std::cout << rows << " states compared\n";
    EXPECT_GT(rows, 400);
    EXPECT_EQ(output_of("comm -23 <(sort ours) <(sort theirs) | sed -n 1,5p"), "");
  }
};

TEST_F(KernelTest, RunningTimeIsTheKernelsOwn) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  expect_running_times_to_agree(
      "weft record --sources default,sched/sched_stat_runtime -- threads mix");
  // Steal is left out of both of these.
  EXPECT_EQ(query(R"(
    select count(*) from instant i join track on track.id = i.track_id where i.name = 'account' and
      (select sum(ifnull(charged_ns, dur)) from sched where utid = track.utid) * 1.0
      / extract_arg(arg_set_id, 'cpu_ns') between 0.9 and 1.1
      and exists (select 1 from sched where utid = track.utid and charged_ns))"),
            "4");
}

TEST_F(KernelTest, RunningTimeIsTheKernelsOwnForAnOrdinaryUser) {
  WEFT_REQUIRE(has_perf(), kNoPerf);
  expect_running_times_to_agree(as_user("weft record --sources default -- threads mix"));
  EXPECT_EQ(query("select value from metadata where name = 'scheduled threads'"), "own");
  EXPECT_EQ(query("select count(*) > 90 from thread_state join thread using (utid) "
                  "where name = 'napper' and state = 'S'"),
            "1");
}

TEST_F(KernelTest, PerfettoDerivesTheSameStates) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  WEFT_REQUIRE(has_perfetto(), kNoPerfetto);
  output_of("weft record --sources default -- sh -ec 'threads mix; true'");
  expect_perfetto_to_agree();
  EXPECT_EQ(perfetto("select count(*), sum(dur) from slice where category = 'irq'"),
            query("select count(*), sum(dur) from interrupt"));
  EXPECT_EQ(perfetto("select count(*) from counter join cpu_counter_track t on t.id = track_id "
                     "where name = 'cpuidle'"),
            query("select count(*) from counter join track on track.id = track_id "
                  "where category = 'cpuidle'"));
  const std::string pid = query(
      "select pid from slice join track on track.id = track_id "
      "join process using (upid) limit 1");
  EXPECT_EQ(perfetto("select p.name, c.name, c.cmdline from process c join process p "
                     "on p.upid = c.parent_upid where c.pid = " +
                     pid),
            "sh,threads,threads mix");
  // The program's slices and the kernel's states are on one thread.
  EXPECT_EQ(
      perfetto("select count(distinct utid) from slice join thread_track t on t.id = track_id "
               "join sched using (utid) where slice.name = 'work'"),
      "4");
}

TEST_F(KernelTest, PerfettoDerivesTheSameStatesForAnOrdinaryUser) {
  WEFT_REQUIRE(has_perf(), kNoPerf);
  WEFT_REQUIRE(has_perfetto(), kNoPerfetto);
  output_of(as_user("weft record --sources default -- threads mix"));
  expect_perfetto_to_agree();
}

TEST_F(KernelTest, AWakerIsNeverABystander) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  output_of("weft record --sources sched,lifetimes -- threads mix");
  const auto commonest_waker = [&](std::string_view name) {
    return query(fmt::format(
        "select woken_by, w.name from thread_state s join thread t on t.utid = s.utid "
        "left join thread w on w.utid = waker_utid where t.name = '{}' and not t.kernel_only "
        "and woken_by is not null group by 1, 2 order by count(*) desc limit 1",
        name));
  };
  EXPECT_EQ(commonest_waker("ping"), "thread,pong");
  EXPECT_EQ(commonest_waker("pong"), "thread,ping");
  EXPECT_EQ(commonest_waker("napper"), "interrupt,");
  EXPECT_EQ(query("select count(*) from interrupt"), "0");
}

TEST_F(KernelTest, ThreadsHaveTheirLivesAndProcesses) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  output_of(
      "weft record --sources sched,lifetimes -- "
      "sh -ec 'echo $PPID > recorder; echo $$ > shell; /bin/true; threads rally; true'");
  const std::string shell = output_of("cat shell");
  EXPECT_EQ(query(fmt::format(R"(
    select p.name, t.name, kernel_only, start_ts < end_ts from thread t join process p using (upid)
    where parent_upid = (select upid from process where pid = {}) order by start_ts)",
                              shell)),
            "true,true,1,1\nthreads,threads,1,1\nthreads,ping,0,1\nthreads,pong,0,1");
  // It was there before the recording.
  EXPECT_EQ(query("select p.name, t.name, start_ts from thread t join process p using (upid) "
                  "where tid = " +
                  output_of("cat recorder")),
            "weft,weft,");
  EXPECT_EQ(query("select count(*) > 0 from kernel_event where name = 'sched_process_exec' and "
                  "extract_arg(arg_set_id, 'filename') = '/bin/true'"),
            "1");
}

TEST_F(KernelTest, AReusedTidIsAnotherThread) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  WEFT_REQUIRE(has_perfetto(), kNoPerfetto);
  output_of("unshare -pf --mount-proc weft record --sources sched,lifetimes -- threads reuse");
  EXPECT_EQ(query(R"(
    select t.name from slice join track on track.id = track_id join thread t using (utid)
    where tid = (select tid from thread where not kernel_only order by start_ts desc limit 1)
      and slice.ts between start_ts - 100000 and end_ts order by slice.ts)"),
            "first\nsecond");
  convert();
  EXPECT_EQ(perfetto("select count(distinct utid) from slice join thread_track t "
                     "on t.id = track_id join sched using (utid) where slice.name = 'work'"),
            query("select count(*) from slice"));
}

TEST_F(KernelTest, ATracepointHasItsFields) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  WEFT_REQUIRE(has_perfetto(), kNoPerfetto);
  const Outcome outcome =
      run("weft record --sources 'signal/signal_gen*,sched/no_such_event' -- "
          "sh -c 'echo $$ > pid; trap : USR2; kill -USR2 $$'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "this kernel has no tracepoint sched/no_such_event"));
  const std::string sql =
      "select e.name, extract_arg(e.arg_set_id, 'sig'), extract_arg(e.arg_set_id, 'comm') "
      "from {} e join thread using (utid) where tid = {} and extract_arg(e.arg_set_id, 'pid') = "
      "tid";
  const std::string pid = output_of("cat pid");
  EXPECT_EQ(query(fmt::format(fmt::runtime(sql), "kernel_event", pid)), "signal_generate,12,sh");
  EXPECT_EQ(query("select count(*) from sched"), "0");
  convert();
  EXPECT_EQ(perfetto(fmt::format(fmt::runtime(sql), "ftrace_event", pid)), "signal_generate,12,sh");
}

TEST_F(KernelTest, EveryEventIsRecordedOrCountedAsLost) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  output_of(record_behind("syscalls/sys_enter_getitimer", "getitimer"));
  EXPECT_EQ(query("select sum(events) > 40000, sum(events) + (select count(*) from kernel_event), "
                  "min(source glob 'kernel cpu [0-9]*') from loss where reason = 'kernel_overrun'"),
            "1,50000,1");
  EXPECT_TRUE(contains(output_of("weft summary trace.weft"), "try a larger --kernel-buffer"));
}

/// Rows that reach more than 1 us into a loss: on its CPU, or of a thread that holds no CPU.
constexpr const char* kInventedRows = R"(
  select count(*) from loss l, thread_state s
  where l.reason = 'kernel_overrun' and min(s.ts + s.dur, l.ts + l.dur) - max(s.ts, l.ts) > 1000
    and (s.state != 'Running' or l.source = 'kernel cpu ' || s.cpu))";

TEST_F(KernelTest, NoStateCrossesAnOverrun) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  WEFT_REQUIRE(has_perfetto(), kNoPerfetto);
  output_of(record_behind("sched", "rally"));
  EXPECT_EQ(query("select sum(events) > 10000 from loss where reason = 'kernel_overrun'"), "1");
  EXPECT_EQ(query(kInventedRows), "0");
  convert();
}

TEST_F(KernelTest, NoStateCrossesAnOverrunForAnOrdinaryUser) {
  WEFT_REQUIRE(has_perf(), kNoPerf);
  output_of(as_user(record_behind("sched", "rally")));
  EXPECT_EQ(query("select sum(events) > 5000 from loss where reason = 'kernel_overrun'"), "1");
  EXPECT_EQ(query(kInventedRows), "0");
}

TEST_F(KernelTest, AWindowHasTheRowsOfTheWhole) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  output_of("weft record --sources sched,irq,lifetimes -- sh -c 'sleep 2.2; threads mix'");
  const std::string from = query("select min(ts) - origin_ts + 50000000 from slice, trace_bounds");
  const std::string sql = fmt::format(R"(
    with inside as (select origin_ts + {} as first from trace_bounds)
    select s.ts / 1000, state, t.name, p.name
    from inside, thread_state s join thread t using (utid) join process p using (upid)
    where s.ts between first and first + 100000000 and t.name = 'napper' and not kernel_only
    union all select count(*), sum(dur), 0, 0 from inside, interrupt
    where ts between first and first + 100000000)",
                                      from);
  const std::string window = fmt::format("trace.weft --from {}ns", from);
  EXPECT_TRUE(contains(query(sql), "Running,napper,threads"));
  EXPECT_EQ(query(sql, window), query(sql));
  EXPECT_EQ(query("select count(*) from sched, trace_bounds where ts + dur < start_ts", window),
            "0");
  EXPECT_EQ(query("select count(*) from loss where source = 'system'", window), "0");
}

TEST_F(KernelTest, NothingIsLeftBehind) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  // Other tests have instances too; ours is the one whose files the recorder holds.
  write("name.sh", "readlink /proc/$PPID/fd/* | grep -om1 'instances/[^/]*' > name; exit 3");
  const std::string record = "weft record --sources sched -- sh name.sh || [ $? = 3 ]";
  output_of("cp /proc/mounts before; " + record +
            "; cmp <(grep tracefs before) "
            "<(grep tracefs /proc/mounts)");
  output_of(with_tracefs("test -s name; test ! -e tracefs/$(cat name); rm name; " + record +
                         "; test -s name; test ! -e tracefs/$(cat name)"));
}

TEST_F(KernelTest, AnOrdinaryUserIsToldOnceWhatIsMissing) {
  WEFT_REQUIRE(has_perf(), kNoPerf);
  // With a rate, stacks do not pause, which would take a line of its own.
  const Outcome outcome =
      run(as_user("weft record --sources sched,irq,block/* --stacks 173 -- threads rally"));
  EXPECT_EQ(outcome.status, 0);
  write("err", outcome.err);
  EXPECT_EQ(output_of("grep -c 'recording no wake-ups, interrupts.*run as root$' err"), "1");
  EXPECT_EQ(output_of("grep -ci 'root\\|trace[fp]' err"), "1") << outcome.err;
}

TEST_F(KernelTest, ARecorderInAPidNamespaceKeepsItsOwnThreads) {
  WEFT_REQUIRE(has_ftrace(), kNoFtrace);
  const Outcome outcome =
      run("unshare -pf --mount-proc weft record --sources sched,irq -- threads mix");
  EXPECT_TRUE(contains(outcome.err, "--pid=host"));
  EXPECT_EQ(query("select count(distinct utid) from slice join track on track.id = track_id "
                  "join sched using (utid)"),
            "4");
  EXPECT_EQ(query("select count(*) > 0 from interrupt"), "1");
}

}  // namespace
}  // namespace weft::test
