// Forked children share their parent's buffer, and are still processes of their own.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

class Family : public HarmlessTest {
 protected:
  std::string marks() const {
    return query("select group_concat(name, ' ') from (select name from instant order by ts)");
  }
};

TEST_F(Family, EachHasItsOwnRowsAndCounters) {
  output_of("weft record -- ordinary counter:1 '(' counter:2 ')' wait counter:3");
  EXPECT_EQ(query("select p.name, group_concat(value, ' ') from counter join track t on t.id = "
                  "track_id join process p using (upid) group by upid order by min(ts)"),
            "ordinary,1 3\nordinary,2");
}

TEST_F(Family, AChildThatExecsStaysOneProcess) {
  output_of(
      "cp $(which ordinary) second; weft record -- ordinary '(' scopes exec:./second scopes ')' "
      "wait");
  EXPECT_EQ(query("select p.name, count(*), count(distinct track_id) from slice join track t on "
                  "t.id = track_id join process p using (upid) group by upid"),
            "second,2,1");
}

TEST_F(Family, TheKernelsThreadsAreTheirs) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  output_of("WEFT_OPTIONS= weft record -- ordinary '(:3' scopes 'shell:sleep 0.02' ')' wait");
  EXPECT_EQ(query("select count(*), count(distinct pid), count(parent_upid) from slice join track "
                  "t on t.id = track_id join process using (upid) where utid in (select utid from "
                  "thread_state)"),
            "3,3,3");
}

TEST_F(Family, ASwitchOrAPauseHoldsInItsOwnProcess) {
  output_of(
      "weft record -- ordinary mark:x '(' off mark:x touch:a idle:b mark:x on mark:y pause mark:x "
      "')' "
      "idle:a mark:x touch:b wait mark:x off '(' mark:x on mark:z ')' wait mark:z");
  EXPECT_EQ(marks(), "x x y x z");
}

TEST_F(Family, AServerThatForksForEachRequestNeedsNoMoreRoom) {
  output_of(
      "weft record --buffer 16M -- ordinary 'each(:1500' scopes $(seq -f mark:name%g 12) quit ')'");
  EXPECT_EQ(scopes(), "1500,0");
  EXPECT_EQ(
      query("select count(*), count(distinct name), (select count(*) from stats) from instant"),
      "18000,12,0");
  // A name that found no room in the catalogue would be written with each event.
  EXPECT_LT(std::stol(output_of("stat -c %s trace.weft")), 400'000);
}

TEST_F(Family, NorDoesItInARingOrWhenFilling) {
  for (const std::string mode : {"ring", "fill"}) {
    output_of(
        "weft record --buffer 8M --mode " + mode + " -- ordinary scopes:5000 " +
        "$(for _ in {1..8}; do echo 'each(:50 scopes thread:n ) shell:sleep${IFS}0.2'; done)");
    EXPECT_EQ(scopes(), "5800,0") << mode;
  }
}

TEST_F(Family, ADormantDaemonsParentIsNoCrash) {
  EXPECT_EQ(
      output_of("WEFT_SYSTEM=1 ordinary '(' idle:stop ')' quit\n"
                "weft record --trigger crash --after 0 --duration 0.3s; touch stop; echo *.weft"),
      "trace.weft");
}

TEST_F(Family, ARingWithNoRecorderGetsItsSlotsBackToo) {
  output_of(
      "WEFT_AGENT=/none WEFT_OUTPUT=trace.weft ordinary 'each(:700' scopes quit ')' '(' mark:last "
      "')' wait");
  EXPECT_EQ(marks(), "last");
  EXPECT_EQ(query("select count(distinct upid) > 400 from track"), "1");
}

TEST_F(Family, OnlyAChildThatCrashesIsATrigger) {
  const std::string record =
      "rm -f *.weft; weft record --trigger crash --after 0 -- ordinary '(' scopes ";
  EXPECT_EQ(output_of(record + "')' wait; echo *.weft"), "trace.weft");
  EXPECT_EQ(output_of(record + "kill ')' wait idle:trace-001.weft >/dev/null; echo *.weft"),
            "trace-001.weft trace.weft");
}

TEST_F(Family, ChildrenOutliveTheirParent) {
  output_of(
      "WEFT_OUTPUT=trace.weft ordinary scopes '(' idle:go scopes:5 touch:done ')' quit; touch go; "
      "await 'test -e trace.weft'");
  EXPECT_EQ(scopes(), "6,0");
}

TEST_F(Family, AChildInAnotherPidNamespaceKeepsItsEvents) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  output_of(
      "weft record --flush-period 10ms -- unshare -r ordinary namespace '(' scopes 'shell:sleep "
      "0.2' scopes:5000 ')' wait quit");
  EXPECT_EQ(query("select pid, t.name, count(*) from slice join track k on k.id = track_id join "
                  "thread t using (utid) join process p on p.upid = t.upid"),
            "1,ordinary,5001");
}

TEST_F(Family, AShortThreadHasItsNameHoweverItGotIt) {
  output_of("weft record -- ordinary thread:self thread:prctl thread:other thread:none");
  EXPECT_EQ(query("select t.name from slice join track k on k.id = track_id join thread t using "
                  "(utid) order by ts"),
            "self\nprctl\nother\nordinary");
}

TEST_F(Family, TheRecorderFindsANameThatLibweftDidNotSee) {
  output_of(
      "weft record --flush-period 10ms -- ordinary scopes rename:unseen 'shell:until weft query "
      "trace.weft.partial -e \"select name from thread\" 2>&1 | grep -q unseen; do sleep 0.02; "
      "done'");
  EXPECT_EQ(query("select name from thread"), "unseen");
}

}  // namespace
}  // namespace weft::test
