// A cgroup's CPU limit: finding it, and telling it from a neighbour or a slow wake-up.
#include <fmt/core.h>

#include "capture/system/cgroups.h"
#include "cpus/machine_sketch.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Quota : public MachineSketch {
 protected:
  /// Puts "main" under the limit of `cgroup`, whose time throttled grows by `held` at `release`.
  void limit(const std::string& cgroup, Us release, Us held) {
    add_counter("cgroup", cgroup + " quota", 0, 20 * kMillisecond, {},
                sketch_.builder[main_.thread].upid);
    for (Us ts = 7000; ts < main_.now; ts += 50'000)
      add_counter("cgroup", cgroup + " throttled", ts, ts < release ? 0 : held * kMicrosecond);
  }

  /// It runs for 5 ms, and in the planted frame leaves the CPU to `next` for 80 ms of them.
  void stop_for(const Actor* next, int priority = 120) {
    loop([&](bool is_planted) {
      main_.run(2000);
      set_in_last_run<&Sched::priority>(priority);
      if (is_planted) main_.wait_for_cpu(80'000, next);
      main_.run(3000);
    });
  }

  /// Frames 5 to 9 wait for an equal, for about 80 ms and `drift` more each time.
  void pass_over(Us drift, int rival_priority = 120) {
    int number = 0;
    loop([&](bool) {
      main_.run(2000);
      if (number >= 5 && number < 10) {
        main_.wait_for_cpu(80'000 + (number - 5) * drift, &hog_);
        set_in_last_run<&Sched::priority>(rival_priority);
      }
      main_.run(3000);
      set_in_last_run<&Sched::priority>(120);
      ++number;
    });
  }

  static constexpr Us kRelease = 2'082'000;
};

TEST_F(Quota, OnAnIdleCpuItNamesTheCgroup) {
  stop_for(nullptr);
  limit("/camera", kRelease, 79'990);
  EXPECT_EQ(verdict(), "10: quota /camera +80000\n");
  EXPECT_EQ(evidence(), "sampled");
}

TEST_F(Quota, OnABusyCpuTheNeighbourGetsOnlyWhatIsLeft) {
  stop_for(&hog_);
  limit("/camera", kRelease, 77'000);
  EXPECT_EQ(verdict(), "10: quota /camera +77000\n");
}

TEST_F(Quota, OfSeveralLimitsItNamesTheOneThatRanOut) {
  stop_for(&hog_);
  limit("/robot/camera", kRelease, 0);
  limit("/robot", kRelease, 80'000);
  EXPECT_EQ(verdict(), "10: quota /robot +80000\n");
}

TEST_F(Quota, ALimitThatRanOutAtAnotherTimeExcusesNoHog) {
  stop_for(&hog_);
  limit("/camera", kRelease + 100'000, 80'000);
  EXPECT_EQ(verdict(), "10: preempted logrotate +80000\n");
  EXPECT_EQ(evidence(), "kernel");
}

TEST_F(Quota, AHogThatComesAfterTheReleaseKeepsItsBlame) {
  loop([&](bool is_planted) {
    main_.run(2000);
    if (is_planted) main_.wait_for_cpu(15'000, nullptr).run(1000).wait_for_cpu(14'000, &hog_);
    if (is_planted) main_.run(1000).wait_for_cpu(14'000, &hog_);
    main_.run(3000);
  });
  limit("/camera", 2'017'000, 15'000);
  EXPECT_EQ(verdict(), "10: preempted logrotate +28000\n");
}

TEST_F(Quota, AThreadMayBeHeldAsItWakes) {
  loop([&](bool is_planted) {
    main_.run(1000).sleep(1000).wait_for_cpu(is_planted ? 80'010 : 10, nullptr).run(3000);
  });
  limit("/camera", kRelease, 90'000);
  EXPECT_EQ(verdict(), "10: quota /camera +80010\n");
}

TEST_F(Quota, WithoutFiguresItIsInferredFromTheIdleCpu) {
  stop_for(nullptr);
  EXPECT_EQ(verdict(), "10: quota a cgroup +80000\n");
  EXPECT_EQ(evidence(), "inferred");
}

TEST_F(Quota, WhoeverRunsBeforeTheCpuGoesIdleIsInnocent) {
  loop([&](bool is_planted) {
    main_.run(2000);
    if (is_planted) {
      main_.wait_for_cpu(80'000, nullptr);
      set_in_last_run<&Sched::ts>(Sketch::at(main_.now - 20'000));
      set_in_last_run<&Sched::dur>(20 * kMillisecond);
      hog_.until(main_.now - 80'000).run(60'000);
    }
    main_.run(3000);
  });
  EXPECT_EQ(verdict(), "10: quota a cgroup +80000\n");
}

TEST_F(Quota, RealTimeThreadsHaveALimitOfTheirOwn) {
  stop_for(nullptr, 49);
  EXPECT_EQ(verdict(), "10: quota real-time threads +80000\n");
}

TEST_F(Quota, WithoutFiguresItIsInferredFromWaitsThatEndWithThePeriod) {
  pass_over(1000);
  EXPECT_TRUE(verdict().starts_with("5: quota a cgroup +80000\n6: quota")) << verdict();
  EXPECT_EQ(evidence(), "inferred");
}

TEST_F(Quota, WaitsThatEndAtAnyTimeAreNone) {
  pass_over(17'000);
  EXPECT_EQ(verdict().find("quota"), std::string::npos) << verdict();
}

TEST_F(Quota, APeriodicHogOfHigherPriorityIsNone) {
  pass_over(0, 49);
  EXPECT_TRUE(verdict().starts_with("5: preempted logrotate +80000\n")) << verdict();
}

class Cgroups : public ShellTest {
 protected:
  /// As "/a 20/100 5", in ms: the quota, the period, and the time throttled.
  static std::string limits(const std::string& mounts, const std::string& memberships) {
    std::string text;
    for (const CpuLimit& limit : CpuCgroups(mounts).limits_of(memberships)) {
      text += fmt::format("{} {}/{} {};", limit.cgroup, limit.quota / kMillisecond,
                          limit.period / kMillisecond,
                          limit.read_throttled().value_or(0) / kMillisecond);
    }
    return text;
  }
  std::string mount(std::string_view root, std::string_view folder, std::string_view kind) const {
    return fmt::format("30 25 0:26 {} {} rw shared:4 - {}\n", root, path(folder), kind);
  }
};

TEST_F(Cgroups, Version2HasLimitsAtAnyLevel) {
  output_of(R"(mkdir -p v2/a/b/c; cd v2
    echo '50000 100000' >a/cpu.max; printf 'nr_throttled 2\nthrottled_usec 7000\n' >a/cpu.stat
    echo 'max 100000' >a/b/cpu.max; echo '2000 10000' >a/b/c/cpu.max)");
  const std::string mounts = mount("/", "v2", "cgroup2 cgroup2 rw");
  EXPECT_EQ(limits(mounts, "0::/a/b/c\n"), "/a/b/c 2/10 0;/a 50/100 7;");
  EXPECT_EQ(limits(mounts, "0::/\n"), "");
  // In a container, the root of what it sees has its limit.
  EXPECT_EQ(limits(mount("/", "v2/a", "cgroup2 cgroup2 rw"), "0::/\n"), "/ 50/100 7;");
  EXPECT_EQ(limits(mount("/", "v2/a", "cgroup2 cgroup2 rw"), "0::/../other\n"), "");
}

TEST_F(Cgroups, Version1IsFoundBesideOtherHierarchiesAndInAContainer) {
  output_of(R"(mkdir -p v1/app; cd v1
    echo 20000 >cpu.cfs_quota_us; echo 100000 | tee cpu.cfs_period_us >app/cpu.cfs_period_us
    echo -1 >app/cpu.cfs_quota_us; echo 'throttled_time 5000000' >cpu.stat)");
  const std::string mounts = mount("/", "v2", "cgroup2 cgroup2 rw") +
                             mount("/", "set", "cgroup cgroup rw,cpuset") +
                             mount("/docker/1f", "v1", "cgroup cgroup rw,cpu,cpuacct");
  EXPECT_EQ(limits(mounts, "3:cpuset:/\n2:cpu,cpuacct:/docker/1f/app\n0::/\n"),
            "/docker/1f 20/100 5;");
  EXPECT_EQ(limits(mounts, "2:cpu,cpuacct:/docker/1f2\n"), "");
  EXPECT_EQ(limits("", "2:cpu,cpuacct:/docker/1f\n"), "");
}

}  // namespace
}  // namespace weft::test
