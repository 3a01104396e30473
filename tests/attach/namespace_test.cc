// Programs in other pid namespaces than the recorder.
#include <fmt/core.h>

#include "attach/attach_test.h"

namespace weft::test {
namespace {

class PidNamespace : public AttachTest {
 protected:
  void SetUp() override { WEFT_REQUIRE_KERNEL(); }

  /// Each of brood's events must be on the row that has its true ids and the scheduler's events.
  void expect_joined(int events, const std::string& trace = "trace.weft") const {
    EXPECT_EQ(query("select count(*), sum(tid = extract_arg(arg_set_id, 'tid') and "
                    "pid = extract_arg(arg_set_id, 'pid') and utid in (select utid from sched)) "
                    "from instant join track on track.id = track_id join thread using (utid) "
                    "join process on process.upid = thread.upid",
                    trace),
              fmt::format("{0},{0}", events));
    EXPECT_EQ(
        query("select count(*) - count(distinct pid) from process where name = 'brood'", trace),
        "0");
    EXPECT_EQ(query("select value from stats where name = 'process_not_joined'", trace), "");
  }

  /// `options` may use $program, which has been waiting in a namespace since before.
  static std::string record_waiting(const std::string& start, const std::string& options) {
    return "WEFT_SYSTEM=1 " + start + " brood 5 wait & program=$!\n" +
           "await 'grep -qs buffer /proc/$(pgrep -xP $program brood)/maps'\n"
           "weft record --clock system " +
           options + R"sh( 2>err & recorder=$!
      await 'grep -qs "weft: recording \(the\|unshare\)" err'; touch go; await 'test -e done'
      kill -TERM $recorder; wait $recorder; rm go; wait $program)sh";
  }

  static constexpr int kEventsOfRound = 9;
};

TEST_F(PidNamespace, ALaunchedProgramIsJoinedWithItsBriefThreadsAndChildren) {
  record_as(true, "weft record --clock system -- unshare -pf brood 20");
  expect_joined(1 + 20 * kEventsOfRound);
  EXPECT_EQ(subjects_of("trace.weft"), "brood unshare");
}

TEST_F(PidNamespace, SoItIsWithoutRoot) {
  WEFT_REQUIRE(run(as_user("unshare -cpf true")).status == 0, "it needs user namespaces");
  record_as(false, "weft record --clock system -- unshare -cpf brood 20");
  expect_joined(1 + 20 * kEventsOfRound);
}

TEST_F(PidNamespace, ContainersWithTheSameIdsAreKeptApart) {
  record_as(true,
            "weft record --clock system -- sh -c "
            "'for n in 1 2 3; do unshare -pf sh -c \"brood 2; sleep 0.3\" & done; wait'");
  // Their threads run side by side, so some may stay unknown; but none may be mistaken.
  EXPECT_EQ(query("select count(*) > 0, sum(tid != extract_arg(arg_set_id, 'tid')) "
                  "from instant join track on track.id = track_id join thread using (utid) "
                  "where utid in (select utid from sched)"),
            "1,0");
}

TEST_F(PidNamespace, AChildThatIsForkedIntoOneIsJoined) {
  // LeakSanitizer needs a new process, and the namespace takes none once its first has ended.
  record_as(true, "weft record --clock system -- env ASAN_OPTIONS=detect_leaks=0 brood 0 unshare");
  expect_joined(6);
}

TEST_F(PidNamespace, ASystemWideCaptureJoinsIt) {
  record_as(true, record_waiting("unshare -pf", ""));
  expect_joined(1 + 5 * kEventsOfRound);
}

TEST_F(PidNamespace, AttachingFindsItsBufferInItsOwnSharedMemory) {
  write("contain", "mount -t tmpfs none $WEFT_RUNTIME_DIR && exec \"$@\"");
  record_as(true, record_waiting("unshare -pfm sh contain", "-p $program"));
  expect_joined(1 + 5 * kEventsOfRound);
}

TEST_F(PidNamespace, WithoutEvidenceItKeepsItsOwnRows) {
  record_as(true, "weft record --sources memory -o own.weft -- unshare -pf steps mark:here");
  EXPECT_EQ(query("select tid from thread where not kernel_only", "own.weft"), "1");
}

}  // namespace
}  // namespace weft::test
