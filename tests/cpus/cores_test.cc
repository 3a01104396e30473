// Big and little cores, and the time that Weft itself takes.
#include <fmt/core.h>
#include <unistd.h>

#include "base/shell_words.h"
#include "cpus/machine_sketch.h"
#include "perfetto/packets.h"

namespace weft::test {
namespace {

class Cores : public MachineSketch {
 protected:
  void describe(std::string_view category, std::string_view what, int64_t cpu_0, int64_t cpu_1) {
    add_counter(category, fmt::format("cpu 0 {}", what), -1, cpu_0, CpuId(0));
    add_counter(category, fmt::format("cpu 1 {}", what), -1, cpu_1, CpuId(1));
  }
  /// Frames take 10 ms on CPU `usual`. The planted one takes `dur` on CPU `planted`.
  void move(uint32_t usual, uint32_t planted, Us dur) {
    loop([&](bool is_planted) {
      main_.cpu = is_planted ? planted : usual;
      main_.run(is_planted ? dur : 10'000);
    });
  }
};

TEST_F(Cores, ALittleCoreTakesAsMuchAsItsCapacityExplains) {
  describe("cpukind", "capacity", 256, 1024);
  describe("cpufreq", "frequency", 1'800'000, 2'400'000);
  move(1, 0, 40'000);
  EXPECT_EQ(verdict(), "10: slow_core cpu 0 +30000\n");
  EXPECT_EQ(evidence(), "kernel");
}

TEST_F(Cores, MoreWorkOnASlightlyWeakerCoreIsCompute) {
  describe("cpukind", "capacity", 768, 1024);
  move(1, 0, 40'000);
  EXPECT_EQ(verdict(), "10: compute infer +20000\n");
}

TEST_F(Cores, WorkThatAlwaysHasALittleCoreIsNotSlowedByIt) {
  describe("cpukind", "capacity", 256, 1024);
  describe("cpufreq", "frequency", 1'800'000, 2'400'000);
  Actor& other = sketch_.actor("other", 1);
  other.run(4'000'000);
  move(0, 0, 40'000);
  EXPECT_EQ(verdict(), "10: compute infer +30000\n");
}

TEST_F(Cores, WithoutCapacitiesTheKindsAreInferredFromFrequencies) {
  describe("cpufreq", "frequency", 1'800'000, 2'256'000);
  move(1, 0, 30'000);
  EXPECT_EQ(verdict(), "10: slow_core cpu 0 +20000\n");
  EXPECT_EQ(evidence(), "inferred");
}

TEST_F(Cores, ALowerFrequencyOnTheSameKindIsThrottling) {
  describe("cpukind", "top frequency", 2'400'000, 2'400'000);
  describe("cpufreq", "frequency", 1'200'000, 2'400'000);
  move(1, 0, 20'000);
  EXPECT_EQ(verdict(), "10: throttled cpu 0 +10000\n");
  EXPECT_EQ(evidence(), "sampled");
}

class CoreFacts : public pf::PerfettoTest {
 protected:
  static constexpr const char* kFacts =
      "select distinct cpu, name, value from counter join track on track.id = track_id "
      "where category = 'cpukind' order by cpu, name";
};

TEST_F(CoreFacts, AreReadFromPerfetto) {
  using namespace pf;
  given(bundle(0, switch_to(1, 0, 0, 5, "app")) +
        packet(sub(67, sub(1, num(2, 600) + num(2, 1800) + num(3, 414)) +
                           sub(1, packed(2, {2400, 800})))));
  EXPECT_EQ(rows(kFacts),
            "0,cpu 0 capacity,414\n0,cpu 0 top frequency,1800\n1,cpu 1 top frequency,2400");
}

TEST_F(CoreFacts, AreRecorded) {
  WEFT_REQUIRE(run("unshare -rm mount -t tmpfs tmpfs /sys/class").status == 0,
               "needs mount namespaces");
  output_of("unshare -rm bash -ec " + shell_quote(R"(
    online=$(cat /sys/devices/system/cpu/online)
    mount -t tmpfs tmpfs /sys/devices/system/cpu
    (cd /sys/devices/system/cpu; mkdir -p cpu0/cpufreq cpu1; echo $online >online
     echo 414 >cpu0/cpu_capacity; echo 1024 >cpu1/cpu_capacity; echo 1-2 >nohz_full
     echo 1800000 >cpu0/cpufreq/cpuinfo_max_freq)
    weft record --sources cpu-frequency -- tiles local 1)"));
  EXPECT_EQ(query(kFacts),
            "0,cpu 0 capacity,414\n0,cpu 0 top frequency,1800000\n1,cpu 1 capacity,1024\n"
            "1,cpu 1 tickless,1\n2,cpu 2 tickless,1");
}

class Tracer : public MachineSketch {
 protected:
  void hold_cpu(const Actor& holder) {
    loop([&](bool is_planted) {
      main_.run(1000);
      if (is_planted) main_.wait_for_cpu(5000, &holder);
      main_.run(1000);
    });
  }
};

TEST_F(Tracer, TheRecorderIsKnownByWhatTheTraceStates) {
  sketch_.builder.add(Metadata{sketch_.text("tracer"), sketch_.text("recorder"),
                               sketch_.builder[hog_.thread].upid});
  hold_cpu(hog_);
  EXPECT_EQ(verdict(), "10: tracer weft +5000\n");
}

TEST_F(Tracer, AnotherProgramOfItsNameIsANeighbour) {
  hold_cpu(sketch_.actor("weft", 0, "weft"));
  EXPECT_EQ(verdict(), "10: preempted weft +5000\n");
}

TEST_F(Tracer, AnAdaptersOwnSliceIsTheTracersWhateverItDoesThere) {
  loop([&](bool is_planted) {
    main_.run(1000);
    if (is_planted) main_.in_slice("weft profiling", [&] { main_.run(3000).block_on_io(2000); });
  });
  EXPECT_EQ(verdict(), "10: tracer weft +5000\n");
}

class Recorder : public ShellTest {};

TEST_F(Recorder, StatesWhichProcessItIsAndAnExportKeepsThat) {
  WEFT_REQUIRE(geteuid() == 0, "the scheduler's events need root");
  const std::string pid = output_of(
      "weft record --sources sched -- sh -c 'echo $PPID; exec tiles local 20'\n"
      "weft convert trace.weft -o trace.pftrace");
  const std::string sql =
      "select pid from metadata join process using (upid) where metadata.name = 'tracer'";
  EXPECT_EQ(query(sql), pid);
  EXPECT_EQ(query(sql, "trace.pftrace"), pid);
}

}  // namespace
}  // namespace weft::test
