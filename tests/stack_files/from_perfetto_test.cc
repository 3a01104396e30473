#include "perfetto/packets.h"
#include "support/shared_data.h"

namespace weft::test::pf {
namespace {

using StacksFromPerfetto = PerfettoTest;

constexpr int kProfiler = 3;

std::string text_entry(uint32_t table, int iid, const std::string& text) {
  return sub(table, num(1, iid) + sub(2, text));
}

/// Stack 1 is main and nav::plan in /opt/app. Stack 2 goes on into the kernel, from a failed start.
std::string profiler_start(const std::string& timebase) {
  const std::string stacks =
      sub(7, num(1, 1) + num(2, 1) + num(2, 2)) + sub(7, num(1, 2) + packed(2, {4, 2, 3}));
  const std::string frames = sub(6, num(1, 1) + num(2, 1) + num(3, 1) + num(4, 100)) +
                             sub(6, num(1, 2) + num(2, 2) + num(3, 1) + num(4, 200)) +
                             sub(6, num(1, 3) + num(2, 3) + num(3, 2) + num(4, 0)) +
                             sub(6, num(1, 4) + num(2, 4) + num(3, 3));
  const std::string mappings = sub(19, num(1, 1) + num(2, 1) + num(7, 1) + num(7, 2)) +
                               sub(19, num(1, 2) + num(7, 3)) + sub(19, num(1, 3) + num(7, 4));
  const std::string texts = text_entry(5, 1, "main") + text_entry(5, 2, "_ZN3nav4planEi") +
                            text_entry(5, 3, "schedule") + text_entry(5, 4, "ERROR INVALID_MAP") +
                            text_entry(16, 1, "\xc0\xff") + text_entry(17, 1, "opt") +
                            text_entry(17, 2, "app") + text_entry(17, 3, "kernel") +
                            text_entry(17, 4, "ERROR");
  return packet(
      cleared() + sub(59, sub(12, sub(1, timebase))) + sub(12, stacks + frames + mappings + texts),
      kProfiler);
}

std::string sample(int64_t ts, const std::string& fields, int pid = 7) {
  return packet(at(ts) + needs_state() + sub(66, num(1, 2) + num(2, pid) + num(3, 8) + fields),
                kProfiler);
}

TEST_F(StacksFromPerfetto, BecomeSamplesCallsitesAndBinaries) {
  given(profiler_start(num(2, 100) + num(4, 1)) + sample(20, num(4, 2) + num(16, 5)) +
        sample(10, num(4, 1)) + sample(30, num(18, 2)));
  EXPECT_EQ(rows("select ts, pid, tid, kind, cpu, period_ns, incomplete, format_stack(callsite_id) "
                 "from stack_sample join thread using (utid) join process using (upid)"),
            "10,7,8,cpu,2,10000000,0,nav::plan ← main\n"
            "20,7,8,cpu,2,10000000,1,schedule ← nav::plan\n"
            "30,7,8,cpu,2,10000000,1,");
  EXPECT_EQ(rows("select distinct function, address, path, build_id, is_kernel from callsite "
                 "join binary on binary.id = binary_id order by 1"),
            "main,100,/opt/app,c0ff,0\nnav::plan,200,/opt/app,c0ff,0\nschedule,,[kernel],,1");
  EXPECT_EQ(stats(), "");
}

TEST_F(StacksFromPerfetto, TakeTheSymbolsThatWereAppendedForTheirBuild) {
  const auto symbols = [](const std::string& build_id, int address) {
    const std::string lines = sub(2, sub(1, "inner") + sub(2, "tree.h") + num(3, 88)) +
                              sub(2, sub(1, "outer") + sub(2, "plan.cc") + num(3, 40));
    return sub(1, sub(61, sub(1, "/opt/app") + sub(2, build_id) + sub(3, num(1, address) + lines)));
  };
  given(profiler_start("") + sample(10, num(4, 1)) + symbols("\xc0\xff", 200) +
        symbols("other", 100));
  EXPECT_EQ(rows("select parent_id, function, file, line, inlined from callsite"),
            ",main,,,0\n0,outer,plan.cc,40,0\n1,inner,tree.h,88,1");
  EXPECT_EQ(rows("select callsite_id, period_ns from stack_sample"), "2,");
  expect_same("select function, file, line from callsite where line",
              "select name, source_file, line_number from stack_profile_symbol "
              "where symbol_set_id = 0");
}

TEST_F(StacksFromPerfetto, AreLeftOutUnlessTheyMeasureRunningTime) {
  const std::string page_faults = num(1, 1) + num(4, 2);
  const std::string tracepoint = sub(3, sub(1, "sched/sched_switch"));
  given(profiler_start(page_faults) + sample(10, num(4, 1)) + profiler_start(tracepoint) +
        sample(20, num(4, 1)) + profiler_start(num(1, 5000)) + sample(30, num(4, 1)) +
        sample(40, num(6, 123)) + sample(50, num(18, 4)));
  EXPECT_EQ(rows("select ts, period_ns from stack_sample"), "30,5000");
  EXPECT_EQ(stats(), "packet_not_read,4");
}

TEST_F(StacksFromPerfetto, GoToTheThreadThatHadTheIdAtTheTime) {
  given(profiler_start("") + sample(10, num(4, 1)) + sample(30, num(4, 1), 8) +
        bundle(0, ftrace(20, 1, 235, num(1, 8) + sub(2, "newcomer"))));
  EXPECT_EQ(rows("select pid, thread.name from stack_sample join thread using (utid) "
                 "join process using (upid)"),
            "7,\n8,newcomer");
}

TEST_F(StacksFromPerfetto, SayWhatIsMissing) {
  given(profiler_start("") + sample(10, num(4, 9)) +
        packet(at(20) + sub(66, num(17, 3)), kProfiler));
  EXPECT_EQ(rows("select callsite_id, incomplete from stack_sample"), ",1");
  EXPECT_EQ(stats(), "interned_text_missing,1\npackets_lost,1");
}

TEST_F(StacksFromPerfetto, OfAndroidAreThoseOfItsProcessor) {
  WEFT_REQUIRE_SHARED_DATA();
  output_of("ln -s " + shared_data("kernel/android_sampling.pftrace") + " t.pftrace");
  std::string count;
  for (const auto& row : shared_table("kernel/TRUTH.tsv")) {
    if (row.at("file") == "android_sampling.pftrace" && row.at("what") == "perf_sample packets")
      count = row.at("value");
  }
  EXPECT_EQ(rows("select count(*) from stack_sample"), count);
  expect_same(
      "select ts, pid, tid, cpu, incomplete, period_ns from stack_sample "
      "join thread using (utid) join process using (upid)",
      "select ts, pid, tid, cpu, unwind_error is not null or callsite_id is null, 20000000 "
      "from perf_sample join thread using (utid) join process using (upid)");
  // Each frame of each sample. Perfetto leaves C++ names mangled, so those are not compared here.
  expect_same(R"(
      with recursive frames(ts, height, id) as (
        select ts, 0, callsite_id from stack_sample union all
        select ts, height + 1, parent_id from frames join callsite using (id))
      select ts, height, iif(is_kernel, 'kernel', ltrim(path, '/')), build_id, ifnull(address, 0),
             function is null, iif(is_kernel or path glob '*.jar', function, '')
      from frames join callsite using (id) left join binary on binary.id = binary_id)",
              R"(
      with recursive frames(ts, height, id) as (
        select ts, 0, callsite_id from perf_sample union all
        select ts, height + 1, parent_id from frames join stack_profile_callsite using (id))
      select ts, height, ltrim(mapping.name, '/'), build_id, rel_pc, frame.name = '',
             iif(mapping.name = '/kernel' or mapping.name glob '*.jar', frame.name, '')
      from frames join stack_profile_callsite using (id)
      join stack_profile_frame frame on frame.id = frame_id
      join stack_profile_mapping mapping on mapping.id = mapping where mapping.name != '/ERROR')");
  EXPECT_EQ(rows("select distinct function from callsite where address = 581292"),
            "perfetto::base::UnixTaskRunner::Run");
}

}  // namespace
}  // namespace weft::test::pf
