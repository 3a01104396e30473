// In a real cgroup, below our own. Many containers allow none, so ./dev check-all runs these.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

class Cgroup : public HarmlessTest {
 protected:
  /// `limited COMMAND...` runs that with 256 MB.
  static std::string with_limit(const std::string& script) {
    return "own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup); limit=memory.limit_in_bytes\n"
           "group=/sys/fs/cgroup/memory$own/weft-test-$$\n"
           "[ -n \"$own\" ] || group=/sys/fs/cgroup$(sed -n 's/^0:://p' "
           "/proc/self/cgroup)/weft-test-$$ limit=memory.max\n"
           "mkdir $group || exit; trap 'rmdir $group' EXIT; echo 256000000 >$group/$limit || exit\n"
           "limited() { (echo $BASHPID >$group/cgroup.procs && exec \"$@\"); }\n" +
           script;
  }

  void SetUp() override {
    WEFT_REQUIRE(run(with_limit("limited true")).status == 0, "needs a cgroup that it may divide");
  }
};

TEST_F(Cgroup, SixteenWorkersFit) {
  compare(with_limit(
              "limited $record $program '(:16' scopes heap:8 'shell:sleep 0.5' ')' wait say:done"),
          "done\n");
  EXPECT_EQ(scopes(), "16,0");
}

TEST_F(Cgroup, SixteenBusyProgramsLeaveMostOfIt) {
  compare(with_limit("limited $record bash -c 'for i in {1..16}; do $program scopes:2000000 heap:8 "
                     "touch:$i.$program idle:$program & done\n"
                     "for i in {1..16}; do await \"test -e $i.$program\"; done; touch $program\n"
                     "for job in $(jobs -p); do wait $job || exit; done; echo done'"),
          "done\n", "weft record --mode fill --");
  EXPECT_EQ(scopes_accounted_for(), "32000000");
}

}  // namespace
}  // namespace weft::test
