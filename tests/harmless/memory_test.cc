// Memory follows what is written, and most of it stays the programs'.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

class Memory : public HarmlessTest {
 protected:
  /// The KiB of the capture's folder that a script has put in the file `taken`.
  long taken() const { return std::stol(read("taken")); }
};

#define MEASURE "du -sk $WEFT_CAPTURE | cut -f1 >taken"

TEST_F(Memory, SixteenIdleWorkersShareASmallBuffer) {
  output_of(
      "weft record -- ordinary scopes '(:16' scopes touch:ready idle:stop ')' idle:ready "
      "'shell:sleep 0.2; " MEASURE "' touch:stop wait");
  EXPECT_LT(taken(), 2000);
  EXPECT_EQ(
      query("select count(*), count(distinct upid) from slice join track t on t.id = track_id"),
      "17,17");
}

TEST_F(Memory, FiftyProgramsHoldLittleWhileTheRecorderIsBlocked) {
  output_of(
      "weft record -- bash -c 'kill -STOP $PPID; for i in {1..50}; do ordinary scopes; "
      "done; " MEASURE "; kill -CONT $PPID'");
  EXPECT_LT(taken(), 50 * 400);
  EXPECT_EQ(scopes(), "50,0");
}

TEST_F(Memory, ABurstGrowsTheBufferWithoutTheRecorder) {
  output_of("weft record -- bash -c 'kill -STOP $PPID; ordinary scopes:1000000; " MEASURE
            "; kill -CONT $PPID'");
  EXPECT_NEAR(static_cast<double>(taken()), 16'000, 1000);
  EXPECT_EQ(scopes(), "1000000,0");
}

TEST_F(Memory, TheBufferOptionIsTheLimit) {
  for (const char* mode : {"stream", "fill", "ring"}) {
    output_of(
        fmt::format("weft record --buffer 2M --mode {} -- bash -c 'kill -STOP $PPID; ordinary "
                    "scopes:1000000; " MEASURE "; kill -CONT $PPID'",
                    mode));
    EXPECT_NEAR(static_cast<double>(taken()), 2200, 150) << mode;
    EXPECT_EQ(query("select count(*) between 120000 and 131072 from slice"), "1") << mode;
  }
}

TEST_F(Memory, ARealTimeProgramGetsAllOfItUpFront) {
  EXPECT_EQ(
      output_of("weft record --reserve --buffer 8M -- ordinary scopes faults:400000 'shell:" MEASURE
                "'"),
      "few faults");
  EXPECT_GT(taken(), 8192);
  EXPECT_EQ(scopes(), "400001,0");
}

TEST_F(Memory, AProgramKeepsMostOfASmallSharedMemory) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  // Even with a recorder that takes nothing from their buffers.
  const std::string told =
      compare(with_shared_memory("64M",
                                 "$record bash -c '${record:+kill -STOP $PPID}; for i in {1..8}; "
                                 "do $program scopes:500000 & done; wait\n"
                                 "$program scopes shared:40 say:done; status=$?; ${record:+kill "
                                 "-CONT $PPID}; exit $status'"),
              "done\n");
  EXPECT_EQ(scopes_accounted_for(), "4000001");
  EXPECT_TRUE(contains(told, "allowed a buffer of only"));
}

TEST_F(Memory, AProgramThatFillsSharedMemoryTracesOn) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  compare(with_shared_memory(
              "16M",
              "$record $program 'shell:cat /dev/zero >/dev/shm/hog 2>/dev/null; true' "
              "scopes:1000000 $(seq -f mark:a_long_name_that_takes_room_%g 2000) say:done"),
          "done\n");
  EXPECT_EQ(query("select (select count(*) from slice) + (select count(*) from instant) + "
                  "(select ifnull(sum(events), 0) from loss)"),
            "1002000");
}

// The real thing is in cgroup_test.cc. These files are those of version 2.
TEST_F(Memory, TheCaptureTakesAQuarterOfWhatItsCgroupHasFree) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  output_of(with_shared_memory(
      "1G",
      "set -eo pipefail; mount -t tmpfs tmpfs /sys/fs/cgroup; mkdir -p /sys/fs/cgroup/a/b; echo "
      "0::/a/b >membership\n"
      "cd /sys/fs/cgroup; echo max >a/b/memory.max; echo $((100 << 20)) >a/memory.max\n"
      "echo $((80 << 20)) >a/memory.current; echo inactive_file $((12 << 20)) >a/memory.stat; cd "
      "-\n"
      "mount --bind membership /proc/$$/cgroup\n"
      "exec weft record -- bash -c 'kill -STOP $PPID; ordinary scopes:1000000; " MEASURE
      "; kill -CONT $PPID'"));
  EXPECT_NEAR(static_cast<double>(taken()), 8192, 300);
  EXPECT_EQ(scopes_accounted_for(), "1000000");
}

TEST_F(Memory, ALimitOnAddressSpaceIsLeftToTheProgram) {
  compare("$record bash -ec 'ulimit -v 50000; exec $program heap:30 scopes:1000 say:done'",
          "done\n");
  EXPECT_EQ(scopes(), "1000,0");
}

TEST_F(Memory, AnOrdinaryUserCanLockIt) {
  const std::string locker =
      geteuid() == 0 ? "setpriv --reuid 1001 --regid 1001 --clear-groups ./locker" : "./locker";
  WEFT_REQUIRE(run("ulimit -l 8192").status == 0, "needs a ulimit -l of 8 MiB");
  compare("cp $(which locker) .; chmod 755 . ..; ulimit -l 8192; $record " + locker,
          "mlockall 0, malloc 1\n");
  EXPECT_EQ(scopes(), "1000,0");
}

TEST_F(Memory, SoCanOneThatWasRootAtFirst) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  WEFT_REQUIRE(run("ulimit -l 8192").status == 0, "needs a ulimit -l of 8 MiB");
  compare("ulimit -l 8192; $record dropping_locker", "mlockall 0, malloc 1\n");
  EXPECT_EQ(scopes(), "1000,0");
}

TEST_F(Memory, ProgramsThatLockItKeepToTheCapturesShare) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  WEFT_REQUIRE(can_mount(), kNoMount);
  write("lockers",
        "for i in {1..16}; do locker stop >>said & done; await '[ $(wc -l <said) = 16 ]'\n"
        "du -sk /dev/shm | cut -f1 >taken; touch stop; wait; rm said stop");
  for (const std::string recorder : {"weft record --", "env WEFT_SYSTEM=1"}) {
    output_of(
        "unshare -m env -u WEFT_RUNTIME_DIR bash -c 'mount -t tmpfs -o size=64M tmpfs /dev/shm "
        "&& " +
        recorder + " bash -eo pipefail lockers'");
    EXPECT_LT(taken(), 65536 * 3 / 8) << recorder;
  }
  EXPECT_EQ(scopes(), "16000,0");
}

TEST_F(Memory, SoDoThoseThatStartInASystemWideCapture) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  output_of(with_shared_memory(
      "64M",
      "set -eo pipefail\n"
      "weft record --mode ring 2>told & recorder=$!; await 'grep -qs recording told'; kill -STOP "
      "$recorder\n"
      "for i in {1..16}; do WEFT_SYSTEM=1 ordinary scopes:500000 & programs+=\" $!\"; done\n"
      "for program in $programs; do wait $program; done\n"
      "du -sk /dev/shm | cut -f1 >taken; kill $recorder; kill -CONT $recorder; wait"));
  EXPECT_LT(taken(), 65536 * 3 / 8);
}

TEST_F(Memory, ItComesBackWhenTheRecordingEnds) {
  output_of(
      "weft record --mode fill --stop-on event:stop -- ordinary scopes:1000000 mark:stop "
      "idle:trace.weft "
      "'shell:until [ $(sed -n \"s/^RssShmem:\\(.*\\)kB/\\1/p\" /proc/$PPID/status) -lt 500 ]; do "
      "sleep 0.01; done'");
  EXPECT_EQ(scopes(), "1000000,0");
}

}  // namespace
}  // namespace weft::test
