#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.h"
#include "base/text.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class BadInput : public ShellTest {
 protected:
  BadInput() { write("trace.weft", "old"); }

  /// One line, the old output intact, and the command never started.
  void expect_refusal(const std::string& script, int status, std::string_view message) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script;
    EXPECT_TRUE(contains(outcome.err, message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(read("trace.weft"), "old");
    EXPECT_EQ(output_of("ls"), "trace.weft") << script;
  }

  /// Runs `script` where `folder` is a private file system of that size.
  static std::string with_small(const std::string& folder, const std::string& size,
                                const std::string& script) {
    return "unshare -rm env -u WEFT_RUNTIME_DIR bash -c " +
           shell_quote(fmt::format("mount -t tmpfs -o size={} tmpfs {} && {{ {}; }}", size, folder,
                                   script));
  }

  bool can_mount() const { return run(with_small("/dev/shm", "1M", "true")).status == 0; }
};

constexpr const char* kNoMount = "needs a mount namespace: run as root, or allow user namespaces";

TEST_F(BadInput, Usage) {
  expect_refusal("weft record --", 2, "no command");
  expect_refusal("weft record touch ran", 2, "put -- before the command");
  expect_refusal("weft record --bufer 1M -- touch ran", 2, "unknown option --bufer");
  expect_refusal("weft record --mode circle -- touch ran", 2,
                 "--mode: \"circle\" is not known; use stream, ring or fill");
  expect_refusal("weft record --buffer 1K -- touch ran", 2, "64K to 16G");
  expect_refusal("weft record --buffer -1M -- touch ran", 2, "--buffer");
  expect_refusal("weft record --duration 10 -- touch ran", 2, "is not a time");
  expect_refusal("weft record --log-level app=loud -- touch ran", 2, "verbose, debug");
  expect_refusal("weft record --enable $(printf %0200d 0) -- touch ran", 2, "longer than");
  expect_refusal("weft record --enable $(seq -s, 200) -- touch ran", 2, "more than 128 patterns");
  expect_refusal("weft record -o trace.doc -- touch ran", 2, "use .weft, .html");
  expect_refusal("weft recrod", 2, "unknown command recrod");
}

TEST_F(BadInput, MissingCommand) {
  expect_refusal("weft record -- no-such-command", 127,
                 "cannot run no-such-command: no such command");
  expect_refusal("weft record -- ./trace.weft", 126, "cannot run ./trace.weft: Permission denied");
}

TEST_F(BadInput, AMissingCommandBehindAWrapperKeepsTheOldTrace) {
  expect_refusal("weft record -- sh -c 'no-such-command 2>/dev/null'", 127,
                 "trace.weft stays as it was");
}

TEST_F(BadInput, AnOutputThatIsTheProgram) {
  const Outcome outcome = run("cp /bin/true app; weft record -o app -- ./app");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(run("cmp /bin/true app").status, 0);
}

TEST_F(BadInput, UnwritableOutput) {
  expect_refusal("weft record -o no/such/x.weft -- touch ran", 125,
                 "cannot write no/such/x.weft: No such file");
  expect_refusal("weft record -o . -- touch ran", 125, "Is a directory");
  expect_refusal("weft record -o /dev/full -- touch ran", 125,
                 "cannot write /dev/full: No space left");
}

TEST_F(BadInput, DiskFillsWhileRecording) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  const Outcome outcome =
      run("mkdir disk; " +
          with_small("disk", "256K",
                     "cp trace.weft disk; weft record -o disk/trace.weft -- sh -c 'scenario flood "
                     "1 3000000 && echo finished'; echo $?; cp disk/* ."));
  EXPECT_EQ(outcome.out, "finished\n125\n");
  EXPECT_EQ(outcome.err,
            "weft: cannot write disk/trace.weft: No space left on device; what was recorded until "
            "then is in disk/trace.weft.partial\n");
  EXPECT_EQ(read("trace.weft"), "old");
  EXPECT_EQ(query("select count(*) > 10000 from slice", "trace.weft.partial"), "1");
}

TEST_F(BadInput, SharedMemoryIsFull) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  expect_refusal(with_small("/dev/shm", "512K", "weft record -- touch ran"), 125,
                 "/dev/shm is full");
}

TEST_F(BadInput, SharedMemoryIsShort) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  const Outcome outcome = run(with_small("/dev/shm", "8M", "weft record -- tour"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "none lost"));
  EXPECT_EQ(query("select count(*) from task"), "4");
}

TEST_F(BadInput, SharedMemoryFillsWhileRecording) {
  WEFT_REQUIRE(can_mount(), kNoMount);
  const Outcome outcome = run(with_small(
      "/dev/shm", "8M", "weft record -- sh -c 'cat /dev/zero >/dev/shm/hog 2>/dev/null; tour'"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(
      contains(outcome.err, "no buffer could be made in /dev/shm (No space left on device)"));
  EXPECT_EQ(query("select reason, events from loss"), "no_buffer,");
}

TEST_F(BadInput, AFileSizeLimitShrinksTheBuffer) {
  EXPECT_TRUE(contains(output_of("weft record --mode fill -- bash -ec 'ulimit -f 2048; tour; "
                                 "scenario flood 1 100000' 2>&1"),
                       "a buffer of only 1.3 MiB"));
  EXPECT_EQ(query("select count(*) from task"), "4");
}

TEST_F(BadInput, ABufferFullOfGarbageHarmsNobodyElse) {
  // Each keeps a different part of a real buffer, and has seeded noise after it.
  output_of(
      "weft record --buffer 64K -- bash -ec '"
      "zcat " WEFT_SOURCE_DIR
      "/tests/data/v1.buffer.gz >sample; "
      "for kept in 0 16 2000 131072 196608 720896 724992 725000 725080; do "
      "  { head -c $kept sample; seq $kept 900000 | gzip -1; } | head -c $(stat -c %s sample) "
      ">$WEFT_CAPTURE/new; "
      "  mv $WEFT_CAPTURE/new $WEFT_CAPTURE/1-$kept.buffer; "
      "done; scenario flood 1 100'");
  EXPECT_EQ(query("select count(*) from slice where name = 'outer'"), "100");
}

}  // namespace
}  // namespace weft::test
