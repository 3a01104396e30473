// An ftrace instance whose recorder and ledger are both gone.
#include <fmt/core.h>

#include "capture/capture_test.h"
#include "capture/system/instance_names.h"

namespace weft::test {
namespace {

/// `begin [WRAPPER...]` starts a recorder, `count` says whether its instance is there, and
/// `own_shm` is a wrapper with a runtime folder of its own, which lasts until `touch leave`.
constexpr const char* kHelpers = R"sh(
tracefs() { mkdir -p tracefs; unshare -m sh -ec "mount -t tracefs tracefs tracefs; $1"; }
count() { tracefs "ls tracefs/instances" | { grep -cxF "$(<instance)" || true; }; }
echo 'readlink /proc/$PPID/fd/* | grep -om1 "instances/[^/]*" | cut -d/ -f2 >instance
      [ -z "$DIE" ] || kill -KILL $PPID; touch ready; [ -n "$DIE" ] || steps frames:3 idle:stop' >app
begin() { rm -f ready; "$@" weft record --sources irq -- sh app & await 'test -e ready'; }
own_shm() {
  exec unshare -m $PIDS bash -c 'mount -t tmpfs tmpfs $WEFT_RUNTIME_DIR || exit; "$@"
    touch ended; await "test -e leave"; [ ! -e rescue ] || weft recover' - "$@"
}
container() { unshare -pf --mount-proc "$@"; }
)sh";

class Orphans : public CaptureTest {
 protected:
  void SetUp() override { WEFT_REQUIRE(geteuid() == 0, "needs root"); }
  void TearDown() override {
    run(std::string(kHelpers) +
        "touch stop leave; [ ! -s instance ] || tracefs \"rmdir tracefs/instances/$(<instance)\"");
  }

  std::string with_helpers(const std::string& script) const { return output_of(kHelpers + script); }
};

TEST_F(Orphans, DoctorSeesOneAndRecoverRemovesIt) {
  EXPECT_EQ(with_helpers("DIE=1 begin own_shm; touch leave; wait; count"), "1");
  const std::string label(InstanceName::label_in(read("instance")));
  EXPECT_TRUE(contains(run("weft doctor").out,
                       fmt::format("limited  leftovers: the ftrace instance {} runs on", label)));
  EXPECT_EQ(with_helpers("count; weft recover; count"),
            fmt::format("1\nremoved the ftrace instance {}, whose recorder is gone\n0", label));
  EXPECT_TRUE(contains(run("weft doctor").out, "leftovers: none"));
}

TEST_F(Orphans, TheNextRecordingRemovesOne) {
  EXPECT_EQ(with_helpers(
                "DIE=1 begin; wait; rm -r $WEFT_RUNTIME_DIR/*; count; weft record -- true; count"),
            "1\n0");
}

TEST_F(Orphans, ARestartedContainerRemovesThatOfItsLastLife) {
  EXPECT_EQ(with_helpers("PIDS='-pf --mount-proc' DIE=1 begin own_shm; touch leave; wait; count\n"
                         "container weft record -- true; count"),
            "1\n0");
}

TEST_F(Orphans, ALiveRecorderKeepsItsInstanceEvenWithoutALedger) {
  EXPECT_EQ(
      with_helpers(
          "begin container; rm $WEFT_RUNTIME_DIR/*.ledger\n"
          "weft doctor | grep -o 'leftovers.*'; container weft doctor | grep -o 'leftovers.*'\n"
          "weft recover; count; touch stop; wait $!; count"),
      "leftovers: none\nleftovers: none\nnothing to recover\n1\n0");
  EXPECT_EQ(frames(), "0,2,3");
}

TEST_F(Orphans, ALedgerInAnotherFolderKeepsItForTheRescue) {
  EXPECT_EQ(with_helpers("other=\"$WEFT_RUNTIME_DIR/a b@%\"; mkdir \"$other\"\n"
                         "DIE=1 begin env WEFT_RUNTIME_DIR=\"$other\"; wait; weft recover; count\n"
                         "WEFT_RUNTIME_DIR=$other weft recover >told; count"),
            "nothing to recover\n1\n0");
  EXPECT_EQ(query("select count(*) > 0 from interrupt", "trace-recovered.weft"), "1");
}

TEST_F(Orphans, SoDoesOneInAnotherMountNamespace) {
  EXPECT_EQ(
      with_helpers("DIE=1 begin own_shm >told; await 'test -e ended'\n"
                   "weft recover; container weft recover; count; touch rescue leave; wait; count"),
      "nothing to recover\nnothing to recover\n1\n0");
  EXPECT_EQ(query("select count(*) > 0 from interrupt", "trace-recovered.weft"), "1");
}

TEST_F(Orphans, AnotherTracersInstanceStays) {
  EXPECT_EQ(
      with_helpers("echo weft-like-$$ >instance; tracefs \"mkdir tracefs/instances/$(<instance)\"\n"
                   "weft recover; count"),
      "nothing to recover\n1");
}

TEST(InstanceName, HoldsAnyFolderThatFits) {
  const InstanceName name{"weft-1-a", 7, "/dev/shm/a b@%\n\xff"};
  EXPECT_EQ(name.text(), "weft-1-a@7@dev@shm@a%20b%40%25%0a%ff");
  EXPECT_EQ(InstanceName::parse(name.text()).value_or(InstanceName()).runtime_folder,
            name.runtime_folder);
  EXPECT_EQ((InstanceName{"weft-1-a", 7, std::string(250, '/')}.text()), "weft-1-a");
  for (const char* foreign :
       {"", "weft-1-a", "weft-1@7", "weft-1@x@dev", "weft-1@7@%", "perf@7@dev"})
    EXPECT_FALSE(InstanceName::parse(foreign)) << foreign;
}

}  // namespace
}  // namespace weft::test
