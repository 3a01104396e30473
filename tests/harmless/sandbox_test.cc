// Programs that give up their system calls, their root folder or their environment.
#include "harmless/harmless_test.h"

namespace weft::test {
namespace {

using Sandbox = HarmlessTest;

constexpr const char* kWaysToRecord[] = {"weft record --", "weft record --mode ring --", "env WEFT_OUTPUT=trace.weft"};

TEST_F(Sandbox, ThreadsChildrenAndTheExitAreNotKilled) {
  for (const std::string kind : {"open", "unseen"}) {
    for (const char* recorder : kWaysToRecord) {
      compare("rm -f trace.weft; $record $program sandbox:" + kind +
                  " thread:n '(:2' scopes:1000 thread:n mark:new trigger ')' wait scopes:50000 say:done\n"
                  "status=$?; [ -z \"$record\" ] || await 'test -e trace.weft'; exit $status",
              "done\n", recorder);
      EXPECT_EQ(scopes(), "52003,0") << kind << ": " << recorder;
    }
  }
}

TEST_F(Sandbox, NotEvenAFutexIsNeeded) {
  for (const char* recorder : kWaysToRecord) {
    compare("$record $program sandbox:tight scopes:3000000 trigger off pause say:done", "done\n", recorder);
    EXPECT_EQ(query("select count(*) > 100000 from slice"), "1") << recorder;
  }
  compare("$record $program '(' sandbox:tight scopes:3000000 ')' wait say:done", "done\n");
  EXPECT_EQ(scopes_accounted_for(), "3000000");
}

TEST_F(Sandbox, ADormantProgramExitsAndIsSweptUp) {
  for (const std::string kind : {"tight", "unseen"}) {
    compare("$record $program sandbox:" + kind + " scopes '(' scopes ')' wait say:done", "done\n", "env WEFT_SYSTEM=1");
  }
  EXPECT_EQ(output_of("find $WEFT_RUNTIME_DIR -type f | wc -l; weft recover >/dev/null; ls $WEFT_RUNTIME_DIR"), "1");
}

TEST_F(Sandbox, AChildThatIsForkedInAChrootIsRecorded) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  compare("mkdir -p jail; $record unshare -r $program chroot:jail '(' scopes:5 ')' wait say:done", "done\n");
  EXPECT_EQ(scopes(), "5,0");
}

TEST_F(Sandbox, AProgramThatStartsInAChrootIsCounted) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  output_of("mkdir jail; cp $(which ordinary_static) jail");
  for (const std::string environment : {"", "env -i "}) {
    const std::string told = output_of("weft record -- " + environment + "$(which unshare) -r $(which chroot || echo /usr/sbin/chroot) jail /ordinary_static scopes 2>&1");
    EXPECT_TRUE(contains(told, "lost all events in process ordinary_static: it could not reach"));
    EXPECT_FALSE(contains(told, "none lost"));
    EXPECT_EQ(query("select reason, name from loss join process using (upid)"), "no_buffer,ordinary_static");
  }
}

TEST_F(Sandbox, AProgramWithNoEnvironmentIsRecorded) {
  for (const char* recorder : {"weft record --", "env WEFT_OUTPUT=trace.weft"}) {
    compare("$record $program \"shell:env -i $(which $program) scopes:7 shell:env\"", output_of("env -i sh -c env") + "\n", recorder);
    EXPECT_EQ(scopes(), "7,0") << recorder;
  }
}

TEST_F(Sandbox, OpenClWithNoEnvironmentIsCounted) {
  const std::string told = output_of("weft record -- env -i PATH=/usr/bin POCL_CACHE_DIR=$PWD $(which infer) --frame-count 100 --picture-side 256 2>&1");
  EXPECT_TRUE(contains(told, "lost all events in process infer: it uses OpenCL"));
  EXPECT_EQ(query("select reason from loss"), "no_buffer");
}

}  // namespace
}  // namespace weft::test
