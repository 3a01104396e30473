// The summary of a program that was not built for Weft.
#include "analysis/summary/summary.h"

#include "analysis/summary/report.h"
#include "support/shell.h"
#include "trace/builder.h"
#include "trace/machine_facts.h"
#include "trace/query/subjects.h"

namespace weft::test {
namespace {

class SubjectSummary : public testing::Test {
 protected:
  SubjectSummary() {
    recorder_ = builder_.add(Process{1, builder_.text("weft")});
    builder_.add(
        Metadata{builder_.text(machine_facts::kTracerKey), builder_.text("recorder"), recorder_});
  }

  /// It lives from 0, with one thread that runs at first.
  ProcessId add_process(std::string_view name, ProcessId parent, int64_t running_ms,
                        int64_t life_ms) {
    const ProcessId process = builder_.add(Process{++last_pid_, builder_.text(name), {}, parent});
    thread_ = builder_.add_thread(
        {process, last_pid_, builder_.text(name), Timestamp(0), Timestamp(life_ms * kMillisecond)});
    builder_.add(ThreadState{.ts = Timestamp(0),
                             .dur = running_ms * kMillisecond,
                             .utid = thread_,
                             .state = builder_.text("Running")});
    return process;
  }

  void add_samples(std::initializer_list<std::string_view> stack, int count,
                   SampleKind kind = SampleKind::kCpu) {
    CallsiteId site;
    for (const std::string_view function : stack)
      site = builder_.add(Callsite{site, binary_, {}, builder_.text(function)});
    for (; count > 0; --count) {
      builder_.add(StackSample{
          .utid = thread_, .kind = kind, .callsite_id = site, .period_ns = 5 * kMillisecond});
    }
  }

  Trace finish() { return std::move(builder_).finish({}); }
  std::string main_subject() {
    const Trace trace = finish();
    return std::string(trace.strings[trace.processes[find_main_subject(trace)].name]);
  }

  TraceBuilder builder_;
  ProcessId recorder_;
  ThreadId thread_;
  BinaryId binary_ = builder_.add(Binary{builder_.text("/opt/nav")});
  int64_t last_pid_ = 1;
};

TEST_F(SubjectSummary, ALauncherIsPassedOverEvenIfItRanLonger) {
  add_process("loop", add_process("sudo", recorder_, 30, 2000), 2, 1960);
  EXPECT_EQ(main_subject(), "loop");
}

TEST_F(SubjectSummary, AProgramThatRanAHelperIsNoLauncher) {
  add_process("uname", add_process("service", recorder_, 2, 2000), 3, 5);
  EXPECT_EQ(main_subject(), "service");
}

TEST_F(SubjectSummary, NorIsOneThatWorksBesideItsChild) {
  add_process("logger", add_process("service", recorder_, 900, 2000), 3, 2000);
  EXPECT_EQ(main_subject(), "service");
}

TEST_F(SubjectSummary, TheCommandsThreadsComeFirst) {
  add_process("hog", {}, 900, 1000);
  add_process("loop", recorder_, 10, 1000);
  const Trace trace = finish();
  EXPECT_TRUE(contains(summary_as_text(trace), R"(Busiest threads of loop
  running  runnable  tid  name
  10.0 ms      0 ns    3  loop

Busiest other threads
  running  runnable  tid  name
   900 ms      0 ns    2  hog
)"));
  EXPECT_EQ(summarise_threads(trace).front().name, "loop");
  EXPECT_TRUE(contains(summary_as_json(trace), "\"subject\": true"));
}

TEST_F(SubjectSummary, FunctionsAreListedByTheirOwnTimeOnACpu) {
  add_process("nav", recorder_, 10, 1000);
  add_samples({"main", "plan", "sort", "sort"}, 4);
  add_samples({"main", "plan"}, 2);
  add_samples({"main", "sort"}, 1);
  add_samples({"main", "write"}, 9, SampleKind::kBlocked);
  const Trace trace = finish();
  EXPECT_TRUE(contains(summary_as_text(trace), R"(by samples)
     self    total  samples  name
  25.0 ms  25.0 ms        5  sort [nav]
  10.0 ms  30.0 ms        2  plan [nav]

)"));
  const std::vector<FunctionSummary> functions = summarise_functions(trace);
  ASSERT_EQ(functions.size(), 3U);
  EXPECT_EQ(functions.back().name, "main");
  EXPECT_EQ(functions.back().total, 35 * kMillisecond);
  EXPECT_TRUE(contains(summary_as_json(trace), "\"binary\": \"/opt/nav\""));
}

}  // namespace
}  // namespace weft::test
