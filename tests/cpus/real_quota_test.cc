// A CPU limit on a real cgroup. Not every machine lets one be made, so this is part of check-all.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "support/shell.h"

namespace weft::test {
namespace {

/// A cgroup with 10 ms in each 100, and one without a limit inside it.
class RealQuota : public ShellTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(geteuid() == 0, "making a cgroup needs root");
    const bool is_version_1 = access("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", W_OK) == 0;
    folder_ = (is_version_1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup") + cgroup_;
    WEFT_REQUIRE(run(fmt::format("mkdir -p {0}/inner && echo 10000 >{0}/{1}", folder_,
                                 is_version_1 ? "cpu.cfs_quota_us" : "cpu.max"))
                         .status == 0,
                 "cannot make a cgroup with a CPU limit");
  }
  void TearDown() override {
    if (!folder_.empty()) run(fmt::format("rmdir {0}/inner {0}", folder_));
  }

  /// A command line that runs the rest of its words in the inner cgroup.
  std::string confined() const {
    return fmt::format(R"(sh -c 'echo $$ >{}/inner/cgroup.procs; exec "$@"' sh)", folder_);
  }
  /// The cgroups that held a frame back for over 20 ms. Those with 30 ms of work cannot escape.
  std::string culprits() const {
    return output_of(R"(weft explain trace.weft --deadline 1ns --json | jq -r '
        [.streams[0].slow[].causes[] | select(.kind == "quota" and .ns > 20e6) | .culprit]
        | unique[]')");
  }

  const std::string cgroup_ = fmt::format("/weft-test-{}", getpid());

 private:
  std::string folder_;
};

TEST_F(RealQuota, AnAncestorsLimitIsNamedBesideABusyNeighbour) {
  output_of(fmt::format(R"(
    cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
    taskset -c $cpu sh -c 'while :; do :; done' >/dev/null 2>&1 & trap "kill $!" EXIT
    weft record --sources default -- taskset -c $cpu {} tiles local 30)",
                        confined()));
  EXPECT_EQ(culprits(), cgroup_);
}

TEST_F(RealQuota, ItIsNamedForAnOrdinaryUserWhoseRecorderIsUnderItToo) {
  WEFT_REQUIRE(run("[ $(cat /proc/sys/kernel/perf_event_paranoid) -le 2 ]").status == 0,
               "perf is forbidden to ordinary users");
  output_of(fmt::format(R"(
    mkdir bin; cp $(which weft tiles) bin; chmod 777 . ..
    {} setpriv --reuid 65534 --regid 65534 --clear-groups env -u XDG_RUNTIME_DIR \
      bin/weft record --sources default -- bin/tiles local 30)",
                        confined()));
  EXPECT_EQ(culprits(), cgroup_);
}

}  // namespace
}  // namespace weft::test
