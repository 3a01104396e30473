// Traces that hold the system's events are private, and so is all that is made of them.
#include <fmt/core.h>

#include "capture/capture_test.h"

namespace weft::test {
namespace {

class Privacy : public CaptureTest {
 protected:
  /// Runs `script` with the usual umask, and gives a line of `format` for each kind of the `names`.
  std::string after(const std::string& script, const std::string& names,
                    const std::string& format = "%a") const {
    return output_of(fmt::format(
        "umask 022; unset SUDO_UID SUDO_GID\n{{ {}\n}} >/dev/null\nstat -c '{}' {} | sort -u",
        script, format, names));
  }
};

constexpr const char* kEveryConversion =
    "for format in html pftrace json vcd txt; do weft convert $from -o out.$format; done\n"
    "weft diff plain.weft $from -o out.diff.html";

TEST_F(Privacy, EveryFileOfARecordingIsPrivateWhileItIsWritten) {
  EXPECT_EQ(after("echo old >t.weft; chmod 666 t.weft\n"
                  "weft record --sources default -o t.weft -- steps snapshot rotate 'shell:cp -p "
                  "t.weft.partial t.seen'",
                  "t.seen t-001.weft t-002.weft t.weft"),
            "600");
  EXPECT_EQ(after("WEFT_OPTIONS= WEFT_OUTPUT=u.weft steps frames:1", "u.weft"), "600");
}

TEST_F(Privacy, ARecordingOfTheWholeSystemWithNoSources) {
  EXPECT_EQ(after("weft record --sources none --duration 10ms", "trace.weft"), "600");
}

TEST_F(Privacy, ARecordingInAnotherFormat) {
  EXPECT_EQ(
      after("for format in html pftrace json vcd txt; do echo old >t.$format\n"
            "weft record --sources memory -o t.$format -- steps frames:1 \"shell:cp -p "
            "t.$format.weft.partial t.seen\"; done\n"
            "ln -s /dev/null null.txt; TMPDIR=$PWD weft record --sources memory -o null.txt -- "
            "sh -c 'cp -p weft-*.partial t.temporary'",
            "t.{html,pftrace,json,vcd,gtkw,txt,seen,temporary}"),
      "600");
}

TEST_F(Privacy, ConversionsGoByWhatTheTraceHolds) {
  after(
      "weft record -o plain.weft -- steps frames:1\n"
      "weft record -o system.weft --sources default -- steps frames:1; chmod 644 system.weft\n"
      "install -m 600 plain.weft hidden.weft",
      ".");
  const auto modes = [&](const std::string& from) {
    return after(fmt::format("chmod -f 644 out.* || true; from={}\n{}", from, kEveryConversion),
                 "out.{html,pftrace,json,vcd,gtkw,txt,diff.html}");
  };
  EXPECT_EQ(modes("plain.weft"), "644");
  EXPECT_EQ(modes("system.weft"), "600");
  EXPECT_EQ(modes("hidden.weft"), "600");
}

TEST_F(Privacy, WhatIsRecoveredStaysPrivate) {
  EXPECT_EQ(
      after("for output in t.weft /dev/null; do rm -f ready\n"
            "weft record --sources memory -o $output -- steps frames:1 touch:ready idle:stop &\n"
            "await 'test -e ready'; kill -KILL $!; wait $! || true; weft recover; done; touch stop",
            "t-recovered.weft trace-recovered.weft"),
      "600");
  EXPECT_EQ(frames("trace-recovered.weft"), "0,0,1");
}

TEST_F(Privacy, OtherTracesFollowTheUmaskAndAModeCanBeChosen) {
  EXPECT_EQ(after("weft record -o t.weft -- steps rotate", "t-001.weft t.weft"), "644");
  EXPECT_EQ(after("WEFT_FILE_MODE=640 weft record --sources memory -o u.weft -- steps rotate",
                  "u-001.weft u.weft"),
            "640");
  const Outcome outcome =
      run("WEFT_FILE_MODE=rw weft record --sources memory -- touch ran; ls ran");
  EXPECT_TRUE(contains(outcome.err, "WEFT_FILE_MODE is \"rw\"; use a mode such as"));
  EXPECT_EQ(outcome.out, "");
}

constexpr const char* kUnderSudo = "export SUDO_UID=1001 SUDO_GID=1002\n";

TEST_F(Privacy, UnderSudoTheyBelongToTheCaller) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  EXPECT_EQ(after(std::string(kUnderSudo) +
                      "echo old >t.weft; weft record --sources default -o t.weft -- steps snapshot "
                      "rotate frames:3; weft convert t.weft -o t.vcd",
                  "t-001.weft t-002.weft t.weft t.vcd t.gtkw", "%a %u %g"),
            "600 1001 1002");
  EXPECT_EQ(run(with_users("as 1001 weft summary t.weft")).status, 0);
  EXPECT_TRUE(contains(run(with_users("as 1003 weft summary t.weft")).err, "Permission denied"));
}

TEST_F(Privacy, ALinkWinsTheCallerNoFile) {
  WEFT_REQUIRE(geteuid() == 0, "needs root");
  EXPECT_EQ(
      after(std::string(kUnderSudo) +
                "touch roots bystander; ln -s roots a.weft\n"
                "ln bystander b.weft; ln -s bystander b.weft.partial; ln -s bystander b-001.weft\n"
                "for output in a.weft b.weft; do weft record --sources memory -o $output -- steps "
                "snapshot; done",
            "roots bystander b.weft b-002.weft", "%n %a %u"),
      "b-002.weft 600 1001\nb.weft 600 1001\nbystander 644 0\nroots 600 0");
  EXPECT_EQ(read("bystander"), "");
}

}  // namespace
}  // namespace weft::test
