// Stacks in SQL, and through the text log, windows and merges.
#include <fmt/core.h>

#include "stack_files/stack_files.h"

namespace weft::test {
namespace {

using StackTables = StackFiles;

constexpr const char* kAllStacks = "select format_stack(callsite_id) from stack_sample";
constexpr const char* kLateCallers = "select count(*) from callsite where parent_id >= id";

TEST_F(StackTables, SpellAStackFromItsInnermostFunction) {
  EXPECT_EQ(query("select distinct format_stack(callsite_id), format_stack(callsite_id, 1) "
                  "from stack_sample",
                  "planner.txt"),
            "Tree::operator[] ← nav::plan ← main,Tree::operator[]\n"
            "[libc.so.6] ← nav::plan ← main,[libc.so.6]\n"
            "pipe_write ← write ← save,pipe_write");
  EXPECT_EQ(query("select format_stack(null), format_stack(8), format_stack(-1), "
                  "stack_has(null, '*'), stack_has(0, null)",
                  "planner.txt"),
            ",,,0,");
}

TEST_F(StackTables, FindAFunctionByNameOrGlob) {
  const auto samples_in = [&](std::string_view function) {
    return query(
        fmt::format("select sum(stack_has(callsite_id, '{}')) from stack_sample", function),
        "planner.txt");
  };
  EXPECT_EQ(samples_in("main"), "3");
  EXPECT_EQ(samples_in("plan"), "0");
  EXPECT_EQ(samples_in("*write"), "2");
  EXPECT_EQ(samples_in("Tree::operator[]"), "2");
  EXPECT_EQ(samples_in("[libc.so.6]"), "1");
  // Another name in each row.
  EXPECT_EQ(query("select group_concat(stack_has(4, function), '') from callsite", "planner.txt"),
            "1101000");
}

TEST_F(StackTables, SayWhatTheFunctionsTake) {
  for (const char* call : {"format_stack(\"main\")", "format_stack(1, 0)", "stack_has(1, 2)"}) {
    const Outcome outcome = run(fmt::format("weft query planner.txt -e 'select {}'", call));
    EXPECT_EQ(outcome.status, 1) << call;
    EXPECT_TRUE(contains(outcome.err, "callsite_id"));
  }
}

TEST_F(StackTables, KeepInAWindowOnlyWhatItsSamplesUse) {
  const std::string window = "planner.txt --from 40ms --to 50ms";
  EXPECT_EQ(query("select id, parent_id, function, binary_id from callsite", window),
            "0,,save,0\n1,0,write,1\n2,1,pipe_write,2");
  EXPECT_EQ(query("select dur, callsite_id from stack_sample", window), "40000000,2");
  EXPECT_EQ(query("select path from binary", "planner.txt --to 16ms"), "/opt/planner");
}

TEST_F(StackTables, HaveOneRowForABinaryOfSeveralRecordings) {
  // The other machine has the planner in another folder, and another build of libc.
  output_of(
      "sed 's/ 1\\./ 2./; s/=1\\./=2./; s/opt/srv/; s/abcd/dcba/; "
      "s/version=1/& other_clock=1/' planner.txt > other.txt");
  const std::string both = "planner.txt other.txt --align 1s";
  EXPECT_EQ(query("select path, build_id from binary order by 1, 2", both),
            "/lib/libc.so.6,abcd\n/lib/libc.so.6,dcba\n/opt/planner,00c0ffee\n[kernel],");
  EXPECT_EQ(query("select count(*) from callsite", both), "11");
  const std::string once = query(kAllStacks, "planner.txt");
  EXPECT_EQ(query(kAllStacks, both), once + "\n" + once);
}

TEST_F(StackTables, HaveCallersFirstWhateverTheOrderOfLines) {
  output_of(
      "{ head -1 planner.txt; sed '1d;$d' planner.txt | tac; tail -1 planner.txt; } > back.txt");
  EXPECT_EQ(query(kAllStacks, "back.txt"), query(kAllStacks, "planner.txt"));
  EXPECT_EQ(query(kLateCallers, "back.txt"), "0");
}

TEST_F(StackTables, KeepTheInnermostFunctionOfALineOnItsOwn) {
  output_of("grep blocked planner.txt > one.txt");
  EXPECT_EQ(query(kAllStacks, "one.txt"), "pipe_write");
}

TEST_F(StackTables, CutACircleOfCallers) {
  write_log(
      "callsite id=a/0 parent_id=b/1\ncallsite id=b/1 parent_id=a/0\n"
      "callsite id=c/2 parent_id=c/2\nstack_sample utid=p/1/t/1 callsite_id=a/0\n");
  EXPECT_EQ(query(kAllStacks, "log.txt"), "a ← b");
  EXPECT_EQ(query(kLateCallers, "log.txt"), "0");
  EXPECT_TRUE(contains(run("weft query log.txt -e ''").err, "among its own callers"));
}

TEST_F(StackTables, MayBeOfAnyDepth) {
  constexpr int kDepth = 200'000;
  std::string lines = fmt::format("stack_sample utid=p/1/t/1 callsite_id=f/{}\n", kDepth);
  for (int id = kDepth; id > 0; --id)
    lines += fmt::format("callsite id=f/{} parent_id=f/{}\n", id, id - 1);
  write_log(lines);
  output_of(
      "ulimit -s 1024; weft convert log.txt --from 0ms -o t.pftrace\n"
      "weft convert t.pftrace -o t.folded");
  EXPECT_EQ(read("t.folded").size(), std::string("t 1\n").size() + 2 * (kDepth + 1));
  EXPECT_EQ(query("select sum(stack_has(id, 'g')), count(*) from callsite", "t.pftrace"),
            "0,200001");
}

}  // namespace
}  // namespace weft::test
