#include <fmt/core.h>

#include "base/shell_words.h"
#include "base/text.h"
#include "system/system_test.h"

namespace weft::test {
namespace {

class PolledTest : public SystemTest {
 protected:
  /// The first and last value of each counter.
  std::string ends() const {
    return query(R"(
      select category, name, unit,
             (select value from counter where track_id = track.id order by ts limit 1),
             (select value from counter where track_id = track.id order by ts desc limit 1)
      from track where kind = 'counter' order by category, name)");
  }
};

TEST_F(PolledTest, SensorsAreCounters) {
  WEFT_REQUIRE(run("unshare -rm mount -t tmpfs tmpfs /sys/class").status == 0,
               "needs mount namespaces");
  WEFT_REQUIRE(has_perfetto(), "cannot get Perfetto's trace processor");
  write("set.sh", R"(
    put() { mkdir -p ${1%/*}; echo $2 > $1; }
    put /sys/class/thermal/thermal_zone0/type soc
    put /sys/class/thermal/thermal_zone0/temp $1
    put /sys/class/thermal/thermal_zone1/type soc
    put /sys/class/thermal/thermal_zone1/temp -5000
    put /sys/class/devfreq/npu/cur_freq $2
    put /sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq $3)");
  output_of("unshare -rm bash -ec " + shell_quote(R"(
    mount -t tmpfs tmpfs /sys/class
    mount -t tmpfs tmpfs /sys/devices/system/cpu/cpu0
    sh set.sh 41500 5000000000 600000
    weft record --sources temperature,devfreq,cpu-frequency --poll-period 10ms -- \
      sh -ec 'sh set.sh 80250 200000000 1800000; threads mix')"));
  EXPECT_TRUE(contains(ends(), "cpufreq,cpu 0 frequency,kHz,600000,1800000\n"));
  EXPECT_TRUE(contains(ends(),
                       "devfreq,npu frequency,Hz,5000000000,200000000\n"
                       "temperature,soc 1 temperature,C,-5.0,-5.0\n"
                       "temperature,soc temperature,C,41.5,80.25"));

  convert();
  EXPECT_EQ(perfetto("select distinct cast(value as int) from counter join cpu_counter_track t "
                     "on t.id = track_id where name = 'cpufreq' and cpu = 0 order by 1"),
            "600000\n1800000");
  EXPECT_EQ(perfetto("select unit, cast(100 * max(value) as int) from counter join counter_track t "
                     "on t.id = track_id where name = 'soc temperature'"),
            "C,8025");
}

TEST_F(PolledTest, AMissingSensorIsMentionedOnlyIfAskedFor) {
  WEFT_REQUIRE(run("unshare -rm mount -t tmpfs tmpfs /sys/class").status == 0,
               "needs mount namespaces");
  const auto messages = [&](std::string_view options) {
    return run(fmt::format("unset WEFT_OPTIONS; unshare -rm sh -c 'mount -t tmpfs tmpfs /sys/class"
                           " && weft record {} -- true'",
                           options))
        .err;
  };
  EXPECT_TRUE(contains(messages("--sources devfreq"), "shows no device frequencies"));
  EXPECT_FALSE(contains(messages(""), "shows no"));
}

TEST_F(PolledTest, AnyNumericFileIsACounter) {
  const Outcome outcome = run(R"(
    echo 7 > a.value; echo 0x10 > b.value; echo '2.5 W' > c.value; echo off > d.value
    echo 1 > gone.value; mkfifo pipe.value
    weft record --sources "$PWD/*.value,$PWD/d.*,/no/such/*" --poll-period 10ms -- \
      sh -ec 'echo -8 > a.value; rm gone.value; threads mix')");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "/no/such/* matches no file"));
  EXPECT_TRUE(contains(outcome.err, "d.* matches no readable file that holds a number"));
  EXPECT_EQ(ends(), fmt::format("file,{0}a.value,,7,-8\nfile,{0}b.value,,16,16\n"
                                "file,{0}c.value,,2.5,2.5\nfile,{0}gone.value,,1,1",
                                path("")));
}

TEST_F(PolledTest, MemoryAndLoadAreThoseOfTheMachine) {
  output_of("weft record --sources memory,cpu-load --poll-period 20ms -- threads mix");
  const std::string total = output_of("awk '/^MemTotal/{print $2}' /proc/meminfo");
  EXPECT_EQ(query(fmt::format("select unit, count(*) > 2, min(value) > 1e6, max(value) < {} * 1024 "
                              "from counter join track on track.id = track_id "
                              "where name = 'MemAvailable'",
                              total)),
            "bytes,1,1,1");
  EXPECT_EQ(query("select count(distinct cpu), min(value) >= 0, max(value) between 20 and 100 "
                  "from counter join track on track.id = track_id where name glob 'cpu * load'"),
            output_of("grep -c '^cpu[0-9]' /proc/stat") + ",1,1");
}

TEST_F(PolledTest, AProcessThatExecsTakesItsNewName) {
  output_of(
      "weft record --sources process-memory --poll-period 10ms -- sh -c 'sleep 0.3; exec timeout 9 "
      "sleep 0.3'");
  EXPECT_EQ(query("select count(*) from process where name = 'timeout'"), "1");
}

TEST_F(PolledTest, MemoryIsFollowedForDescendantsAndNoOthers) {
  // Once its first byte has come, dd holds 64 MiB until the pipe closes.
  output_of(R"(weft record --sources process-memory --poll-period 10ms -- sh -c '
    (dd if=/dev/zero bs=64M count=1 | { head -c1 >/dev/null; threads mix; }); true')");
  const std::string samples =
      " from counter join track on track.id = track_id join process p using (upid) "
      "where track.name = 'VmRSS'";
  EXPECT_EQ(query("select max(value) >> 20 between 64 and 80" + samples + " and p.name = 'dd'"),
            "1");
  // The traced program is one process, for its slices and its memory.
  EXPECT_EQ(query("select distinct cmdline" + samples +
                  " and upid in (select upid from thread where not kernel_only)"),
            "threads mix");
  EXPECT_EQ(query("select distinct p.name" + samples +
                  " and p.name not in ('sh', 'dd', 'head', 'threads') and cmdline is not null"
                  " or p.pid = 1"),
            "");
}

}  // namespace
}  // namespace weft::test
