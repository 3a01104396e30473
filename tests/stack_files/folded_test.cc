#include "stack_files/stack_files.h"

namespace weft::test {
namespace {

class FoldedStacks : public StackFiles {
 protected:
  std::string folded(const std::string& input) const {
    return output_of("weft convert " + input + " -o t.folded; cat t.folded");
  }
};

TEST_F(FoldedStacks, CountTheSamplesOnACpu) {
  EXPECT_EQ(folded("planner.txt"),
            "disk_writer;[unknown];save;write;pipe_write 1\n"
            "planner;main;nav::plan;Tree::operator[] 2\n"
            "planner;main;nav::plan;[libc.so.6] 1");
  EXPECT_EQ(folded("planner.txt --from 12ms --to 18ms"),
            "planner;main;nav::plan;Tree::operator[] 1");
}

TEST_F(FoldedStacks, CountTheMicrosecondsOfAWaitThatLieInTheWindow) {
  const std::string stack = "disk_writer;[unknown];save;write;pipe_write ";
  EXPECT_EQ(folded("planner.txt --samples blocked"), stack + "40000");
  EXPECT_EQ(folded("planner.txt --samples blocked --from 40ms --to 45ms"), stack + "5000");
}

TEST_F(FoldedStacks, JoinTheLinesOfAFunctionAndWeighSamplesByTheirPeriod) {
  write_log(
      "callsite id=f/0 line=1\ncallsite id=f/1 line=2\n"
      "stack_sample utid=p/1/t/1 callsite_id=f/0 period_ns=1000\n"
      "stack_sample utid=p/1/t/2 callsite_id=f/1 period_ns=4000\n"
      "stack_sample utid=p/1/t/1\n");
  EXPECT_EQ(folded("log.txt"), "t;[unknown] 1\nt;f 5");
}

TEST_F(FoldedStacks, KeepNamesFromPassingForFramesLinesOrCounts) {
  write_log(R"(callsite id="operator new"/0
callsite id="a;b\nc"/1 parent_id="operator new"/0
callsite id="stage 12"/2 parent_id="a;b\nc"/1
stack_sample utid=p/1/"# x;y"/1 callsite_id="stage 12"/2
)");
  EXPECT_EQ(folded("log.txt"), R"(#_x:y;operator new;a:b\nc;stage_12 1)");
}

TEST_F(FoldedStacks, SayWhyTheyAreEmpty) {
  const auto complaint = [&](const std::string& options) {
    return run("weft convert planner.txt " + options).err;
  };
  EXPECT_TRUE(contains(complaint("--from 40ms --to 45ms -o t.folded"), "try --samples blocked"));
  EXPECT_TRUE(contains(complaint("--from 90ms -o t.folded"), "no call stacks"));
  EXPECT_EQ(read("t.folded"), "");
  EXPECT_TRUE(contains(complaint("--samples all -o t.folded"), "use cpu or blocked"));
  EXPECT_TRUE(contains(complaint("--samples cpu -o t.json"), "only for a .folded file"));
}

}  // namespace
}  // namespace weft::test
