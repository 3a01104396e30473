// Which processes a recording is for, and what record says of them.
#include <sys/resource.h>

#include "attach/attach_test.h"

namespace weft::test {
namespace {

TEST_P(AsRootAndUser, TheRealProgramIsNamed) {
  for (const std::string launcher :
       {"", "env A=1 nice", "chrt -o 0 timeout 99", "sh -c '/bin/true; \"$0\" $1; true'"}) {
    const std::string told = record("weft record -- " + launcher + " sleep 0.3 2>&1");
    EXPECT_TRUE(contains(told, ") of sleep: "));
    EXPECT_FALSE(contains(told, "weft.h"));
    EXPECT_TRUE(contains(output_of("weft summary trace.weft"), "Busiest threads of sleep\n"));
  }
  EXPECT_EQ(subjects_of("trace.weft"), "sh sleep true");
}

TEST_P(AsRootAndUser, AWindowAndAPartKnowTheSubjects) {
  // The daemon's parent has long gone, and no fork is in the later stretch.
  record(R"sh(
    cp $(which steps) daemon
    weft record --flush-period 20ms -- sh -c '(./daemon idle:over &); sleep 0.3
      exec steps rotate sleep:300 touch:over' >/dev/null)sh");
  EXPECT_EQ(subjects_of("trace.weft"), "daemon steps");
  EXPECT_EQ(subjects_of("trace.weft", {.from = 200 * kMillisecond}), "daemon steps");
}

using Subjects = AttachTest;

TEST_F(Subjects, TheWholeSystemHasNone) {
  WEFT_REQUIRE_KERNEL();
  record_as(true, "weft record --duration 20ms");
  EXPECT_EQ(subjects_of("trace.weft"), "");
}

TEST_F(Subjects, AProgramThatCapturesItselfIsOne) {
  WEFT_REQUIRE_KERNEL();
  record_as(true, "WEFT_OUTPUT=trace.weft steps frames:2 sleep:100");
  EXPECT_EQ(subjects_of("trace.weft"), "steps");
}

// Two million scopes fit in half a megabyte of file, and would take 150 MB to load.
TEST_F(Subjects, TheSuggestionTakesLittleMemory) {
  const auto peak_kb = [&](const std::string& scopes) {
    EXPECT_TRUE(contains(output_of("ASAN_OPTIONS=quarantine_size_mb=0 weft record --mode fill -- "
                                   "ordinary scopes:" +
                                   scopes + " 2>&1"),
                         "weft explain trace.weft"));
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_maxrss;
  };
  const long with_few = peak_kb("1000");
  EXPECT_LT(peak_kb("2000000") - with_few, 80'000);
}

TEST_F(Subjects, ExplainIsSuggestedOnlyWhereItHasSomethingToSay) {
  WEFT_REQUIRE_KERNEL();
  const auto next_step = [&](const std::string& command) {
    return record_as(true, "weft record -- " + command + " 2>&1 | tail -1");
  };
  EXPECT_EQ(next_step("true"), "weft: next: weft summary trace.weft or weft open trace.weft");
  EXPECT_FALSE(contains(next_step("steps mark:here"), "explain"));
  EXPECT_TRUE(contains(next_step("steps frames:3"), "weft explain trace.weft"));
  // One stack of a sleep is not enough.
  EXPECT_FALSE(contains(record_as(true, "weft record --stacks 9 -- sleep 0.1 2>&1"), "explain"));
  EXPECT_FALSE(contains(run("weft record --stacks off -- true").err, "next:"));
}

TEST_F(Subjects, AProgramThatIsEndedAfterAWhileReplacesTheOldTrace) {
  WEFT_REQUIRE_KERNEL();
  write("trace.weft", "old");
  record_as(true, "weft record -- timeout 0.3 sleep 99 || test $? = 124");
  EXPECT_EQ(subjects_of("trace.weft"), "sleep timeout");
}

TEST_F(Subjects, ACrashIsPutDownToTheProgramThatWasExecuted) {
  EXPECT_TRUE(contains(run("weft record --trigger crash -- env nice steps signal:9").err,
                       ": steps crashed: Killed"));
}

}  // namespace
}  // namespace weft::test
