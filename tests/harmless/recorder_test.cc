// The recorder gives way to the program, and says what it did not get.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

using Recorder = HarmlessTest;

TEST_F(Recorder, GivesWayAndTheCommandDoesNot) {
  const std::string policy = geteuid() == 0 ? "IDLE" : "\\(IDLE\\|BATCH\\)";
  EXPECT_TRUE(
      contains(output_of("weft record -- bash -c 'await \"chrt -p $PPID | grep -q \\\"SCHED_" +
                         policy + "\\\"\"; chrt -p $$'"),
               "SCHED_OTHER"));
}

TEST_F(Recorder, KeepsUpOnACpuThatIsNeverFree) {
  output_of(
      "taskset -c 0 weft record --flush-period 50ms -- bash -c 'while :; do :; done & trap \"kill "
      "$!\" EXIT\n"
      "ordinary mark:seen idle:stop & await \"weft query trace.weft.partial -e \\\"select name "
      "from instant\\\" 2>&1 | grep -q seen\"; touch stop; wait $!'");
  EXPECT_EQ(query("select name from instant"), "seen");
}

TEST_F(Recorder, CountsNoLossTwiceWhenItIsKilled) {
  output_of(
      "weft record --buffer 64K --flush-period 10ms -- ordinary 'shell:kill -STOP $(ps -o ppid= "
      "$PPID)' "
      "scopes:100000 touch:full idle:stop & await 'test -e full'; kill -CONT $!\n"
      "await 'weft query trace.weft.partial -e \"select reason from loss\" 2>&1 | grep -q "
      "buffer_full'\n"
      "kill -KILL $!; wait $! || true; weft recover; touch stop; mv trace-recovered.weft "
      "trace.weft");
  EXPECT_EQ(scopes_accounted_for(), "100000");
}

TEST_F(Recorder, MarksWhatALibraryDidNotReport) {
  const auto losses = [&](const std::string& steps) {
    const std::string told = run("weft record -- ordinary scopes " + steps).err;
    return query("select reason from loss") + (contains(told, "none lost") ? "none" : "");
  };
  EXPECT_EQ(losses("defer defer deliver deliver"), "none");
  EXPECT_EQ(losses("missed"), "not_reported");
  EXPECT_EQ(losses("defer defer deliver kill"), "not_reported");
}

TEST_F(Recorder, ASnapshotLacksWhatIsStillDeferred) {
  output_of(
      "weft record --mode ring --after 0 -- ordinary defer trigger idle:trace-001.weft deliver");
  EXPECT_EQ(query("select reason, name from loss join process using (upid)", "trace-001.weft"),
            "not_reported,ordinary");
  EXPECT_EQ(query("select reason from loss"), "");
  output_of("weft record -o s.weft -- ordinary defer snapshot deliver");
  EXPECT_EQ(query("select reason from loss", "s-001.weft"), "not_reported");
  EXPECT_EQ(query("select reason from loss", "s.weft"), "");
}

}  // namespace
}  // namespace weft::test
