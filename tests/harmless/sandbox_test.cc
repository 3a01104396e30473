// Programs that give up their system calls, their root folder or their environment.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

using Sandbox = HarmlessTest;

constexpr const char* kWaysToRecord[] = {"weft record --", "weft record --mode ring --",
                                         "env WEFT_OUTPUT=trace.weft"};

TEST_F(Sandbox, ThreadsChildrenAndTheExitAreNotKilled) {
  for (const std::string kind : {"open", "unseen"}) {
    for (const char* recorder : kWaysToRecord) {
      compare("rm -f trace.weft; $record $program sandbox:" + kind +
                  " thread:n '(:2' scopes:1000 thread:n mark:new trigger ')' wait scopes:50000 "
                  "say:done\n"
                  "status=$?; [ -z \"$record\" ] || await 'test -e trace.weft'; exit $status",
              "done\n", recorder);
      EXPECT_EQ(scopes(), "52003,0") << kind << ": " << recorder;
    }
  }
}

TEST_F(Sandbox, NotEvenAFutexIsNeeded) {
  for (const char* recorder : kWaysToRecord) {
    compare("$record $program sandbox:tight scopes:3000000 trigger off pause say:done", "done\n",
            recorder);
    EXPECT_EQ(query("select count(*) > 100000 from slice"), "1") << recorder;
  }
  compare("$record $program '(' sandbox:tight scopes:3000000 ')' wait say:done", "done\n");
  EXPECT_EQ(scopes_accounted_for(), "3000000");
}

TEST_F(Sandbox, LibseccompIsForeseenWhereLibweftCannotStandIn) {
  for (const char* recorder : kWaysToRecord) {
    compare("$record with_libseccomp scopes:100000 say:done", "done\n", recorder);
    EXPECT_EQ(scopes(), "100000,0") << recorder;
  }
  compare("$record with_libseccomp scopes:3000000 say:done", "done\n");
  EXPECT_EQ(scopes_accounted_for(), "3000000");
}

TEST_F(Sandbox, ALibraryWithTheStaticLibweftMakesNoCallAtTheExit) {
  for (const std::string host : {"ordinary_linked", "ordinary_opened"}) {
    compare("$record " + host + " sandbox:tight scopes:100 say:done", "done\n");
    EXPECT_EQ(scopes(), "100,0");
    compare("$record " + host + " hold '(' hold scopes ')' wait inherit", "inherited\n");
  }
}

TEST_F(Sandbox, TheRecorderReservesForAProgramThatCannot) {
  output_of(
      "weft record -- ordinary no_privileges "
      "'shell:until [ $(du -sm $WEFT_CAPTURE | cut -f1) -gt 4 ]; do sleep 0.01; done' "
      "scopes:250000");
  EXPECT_EQ(scopes(), "250000,0");
}

TEST_F(Sandbox, StrictModeHasNoTimerAndSoEndsTheEvents) {
  WEFT_REQUIRE(run("ordinary_plain strict end_thread").status == 0, "needs to have no filter yet");
  compare("$record $program scopes:3 strict scopes say:done end_thread", "done\n");
  EXPECT_EQ(query("select count(*), (select reason from loss) from slice"), "3,not_reported");
}

TEST_F(Sandbox, AProgramThatMayMakeNoSocketIsFoundByTheRecorder) {
  WEFT_REQUIRE(run("ordinary_plain strict end_thread").status == 0, "needs to have no filter yet");
  write("lost",
        "ordinary_plain no_sockets exec:/usr/bin/env -i WEFT_CAPTURE=/none $(which $program) "
        "scopes idle:stop say:done &\n"
        "[ -z \"$record\" ] || await 'weft query trace.weft.partial -e \"select reason from loss\" "
        "2>&1 | grep -q no_buffer'\n"
        "touch stop; wait $!; status=$?; rm stop; exit $status");
  EXPECT_TRUE(
      contains(compare("$record bash lost", "done\n"), "lost all events in process ordinary"));
}

TEST_F(Sandbox, ADormantProgramExitsAndIsSweptUp) {
  for (const std::string kind : {"tight", "unseen"}) {
    compare("$record $program sandbox:" + kind + " scopes '(' scopes ')' wait say:done", "done\n",
            "env WEFT_SYSTEM=1");
  }
  EXPECT_EQ(
      output_of(
          "find $WEFT_RUNTIME_DIR -type f | wc -l; weft recover >/dev/null; ls $WEFT_RUNTIME_DIR"),
      "1");
}

TEST_F(Sandbox, AChildThatIsForkedInAChrootIsRecorded) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  compare("mkdir -p jail; $record unshare -r $program chroot:jail '(' scopes:5 ')' wait say:done",
          "done\n");
  EXPECT_EQ(scopes(), "5,0");
}

TEST_F(Sandbox, AProgramThatStartsInAChrootIsCounted) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  output_of("mkdir jail; cp $(which ordinary_static) jail");
  for (const std::string environment : {"", "env -i "}) {
    const std::string told = output_of("weft record -- " + environment +
                                       "$(which unshare) -r $(which chroot || echo "
                                       "/usr/sbin/chroot) jail /ordinary_static scopes 2>&1");
    EXPECT_TRUE(contains(told, "lost all events in process ordinary_static: it could not reach"));
    EXPECT_FALSE(contains(told, "none lost"));
    EXPECT_EQ(query("select reason, name from loss join process using (upid)"),
              "no_buffer,ordinary_static");
  }
}

TEST_F(Sandbox, AProgramWithNoEnvironmentIsRecorded) {
  for (const char* recorder : {"weft record --", "env WEFT_OUTPUT=trace.weft"}) {
    compare("$record $program \"shell:env -i $(which $program) scopes:7 shell:env\"",
            output_of("env -i sh -c env") + "\n", recorder);
    EXPECT_EQ(scopes(), "7,0") << recorder;
  }
  output_of(
      "weft record -- env -i WEFT_SYSTEM=1 WEFT_RUNTIME_DIR=$WEFT_RUNTIME_DIR $(which ordinary) "
      "scopes:3");
  EXPECT_EQ(scopes(), "3,0");
}

TEST_F(Sandbox, OpenClWithNoEnvironmentIsCounted) {
  const std::string told = output_of(
      "weft record -- env -i PATH=/usr/bin POCL_CACHE_DIR=$PWD $(which infer) --frame-count 100 "
      "--picture-side 256 2>&1");
  EXPECT_TRUE(contains(told, "lost all events in process infer: it uses OpenCL"));
  EXPECT_EQ(query("select distinct reason from loss"), "no_buffer");
}

}  // namespace
}  // namespace weft::test
