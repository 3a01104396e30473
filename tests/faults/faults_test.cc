// Kills at random moments, and full file systems. With WEFT_STRESS, 1,000 kills in all.
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "base/shell_words.h"
#include "base/text.h"
#include "control/control_test.h"

namespace weft::test {
namespace {

class Faults : public ControlTest {
 protected:
  static int rounds(int under_stress) {
    return std::getenv("WEFT_STRESS") != nullptr ? under_stress : 6;
  }

  int pick(int below) { return static_cast<int>(random_() % static_cast<unsigned>(below)); }

  /// Short ones are likelier, since most that can go wrong does so at the start.
  std::string pause() { return fmt::format("sleep 0.{:04};", pick(1 + pick(900))); }

  /// Some wait for the witness, since on a slow machine no pause is long enough for it to start.
  std::string pause_in(int round) {
    return (round % 3 == 0 ? "while cmp -s -n 8 count /dev/zero; do sleep 0.01; done; " : "") +
           pause();
  }

  /// The smaller buffer overflows.
  std::string options() {
    return fmt::format("--buffer {} --flush-period {}ms --mode {}", pick(2) == 0 ? "64K" : "2M",
                       1 + pick(20), pick(4) == 0 ? "fill" : "stream");
  }

  void begin_round() const {
    output_of("rm -rf *.weft* out; echo before >switch");
    write("count", std::string(8, '\0'));
  }

  int64_t published() const {
    int64_t count = 0;
    std::memcpy(&count, read("count").data(), sizeof count);
    return count;
  }

  struct Account {
    int64_t kept = 0;
    int64_t distinct = 0;
    int64_t lost = 0;
    /// Rows of `loss` that do not know their number of events.
    int64_t gaps = 0;
  };

  Account account_of(const std::string& traces) const {
    Account account;
    if (output_of("compgen -G '" + traces + "' || true").empty()) return account;
    std::istringstream(query(
        "select printf('%d %d %d %d', count(*), count(distinct int_value), "
        "(select total(events) from loss where not kernel_only), (select count(*) from loss where "
        "events is null)) from args where key = 'i'",
        traces)) >>
        account.kept >> account.distinct >> account.lost >> account.gaps;
    return account;
  }

  /// The one that was being written at the kill may be there too.
  void expect_all_accounted_for(const std::string& script) {
    const Account account = account_of("*.weft");
    events_ = events_.value_or(0) + published();
    EXPECT_EQ(account.kept, account.distinct) << script;
    EXPECT_GE(account.kept + account.lost, published()) << script;
    EXPECT_LE(account.kept + account.lost, published() + 1) << script;
    EXPECT_EQ(leftovers(), "") << script;
  }

  std::string leftovers() const {
    return output_of("find $WEFT_RUNTIME_DIR -mindepth 1; find . -name '*.partial'; " + running());
  }

  /// Prints the pids of the witnesses and agents of this test.
  static std::string running() {
    return "for pid in $(pgrep -x 'witness|weft-agent'); do "
           "! grep -qszx WEFT_RUNTIME_DIR=$WEFT_RUNTIME_DIR /proc/$pid/environ || echo $pid; done";
  }

  /// `script` runs with a tmpfs of `kib` at disk/, and what is left there is copied out.
  static std::string with_disk(int kib, const std::string& script) {
    return "mkdir -p disk; unshare -rm bash -c " +
           shell_quote(fmt::format("mount -t tmpfs -o size={}K tmpfs disk; {}; cp -r disk/. .", kib,
                                   script));
  }

  void TearDown() override { EXPECT_NE(events_, 0) << "No round recorded anything."; }

 private:
  std::optional<int64_t> events_;
  std::mt19937 random_{static_cast<unsigned>(1 + testing::GTEST_FLAG(random_seed))};
};

TEST_F(Faults, TheProgramIsKilled) {
  for (int round = rounds(250); round > 0 && !HasFailure(); --round) {
    begin_round();
    const std::string script =
        fmt::format("weft record {} -- sh -c 'witness count & {} kill -KILL $!; wait'", options(),
                    pause_in(round));
    output_of(script);
    expect_all_accounted_for(script);
  }
}

TEST_F(Faults, AProgramThatCapturesItselfIsKilled) {
  for (int round = rounds(150); round > 0 && !HasFailure(); --round) {
    begin_round();
    const std::string script = fmt::format(
        "WEFT_OUTPUT=trace.weft WEFT_OPTIONS+=' {}' witness count & {} kill -KILL $!\n"
        "wait $! || true; await {}",
        options(), pause_in(round),
        // One look can miss an agent that is just starting, or forking.
        shell_quote(fmt::format("[[ -z $({0}; sleep 0.01; {0}) ]]", running())));
    output_of(script);
    expect_all_accounted_for(script);
  }
}

TEST_F(Faults, TheRecorderIsKilled) {
  for (int round = rounds(400); round > 0 && !HasFailure(); --round) {
    begin_round();
    const std::string script = fmt::format(
        "weft record {} {} --set switch=during -- witness count & echo $! >>pids\n"
        "{} kill -KILL $!; wait $! || true\n"
        "{} weft recover; await {}; weft recover",
        options(), round % 4 == 0 ? "--sources sched" : "", pause_in(round), pause(),
        shell_quote("[[ -z $(" + running() + ") ]]"));
    output_of(script);
    expect_all_accounted_for(script);
    EXPECT_EQ(output_of("cat switch"), "before") << script;
  }
  if (geteuid() != 0) return;
  EXPECT_EQ(output_of("mkdir tracefs; unshare -m sh -c 'mount -t tracefs tracefs tracefs; "
                      "ls tracefs/instances' >instances\n"
                      "grep -f <(sed 's/.*/^weft-&-/' pids) instances || true"),
            "");
}

TEST_F(Faults, TheServerIsKilled) {
  constexpr int kEvents = 4000;
  for (int round = rounds(200); round > 0 && !HasFailure(); --round) {
    begin_round();
    write_config("config", pick(2) == 0
                               ? R"("sink": "pcie")"
                               : R"("sink": "etr", "buffer_size": 1, "mode": "stoponfull")");
    const std::string script = fmt::format(
        "rm -f dev; start_board dev {} 1; serve --device dev; ctl -c config configure; ctl start\n"
        "(tell dev count 0 {}; ctl stop && ctl read) & client=$!\n"
        "{}{} kill -KILL $server; wait $server $client || true; serve --device dev",
        pick(2) == 0 ? 32 : 256, kEvents, pause(), pause());
    serving(script);
    // The text twin is a copy.
    const Account account = account_of("out/QID_0/trace_*.[bw]*");
    EXPECT_EQ(account.kept, account.distinct) << script;
    EXPECT_EQ(account.kept + account.lost, kEvents) << script;
    EXPECT_EQ(query("select name from stats", "out/QID_0/trace_*.[bw]*"), "") << script;
    EXPECT_EQ(leftovers(), "") << script;
  }
}

TEST_F(Faults, TheDiskFills) {
  WEFT_REQUIRE(run(with_disk(4, "true")).status == 0, "needs a mount namespace");
  for (int round = rounds(50); round > 0 && !HasFailure(); --round) {
    begin_round();
    const std::string script =
        with_disk(4 + 4 * pick(16),
                  "weft record -o disk/t.weft --flush-period 1ms -- witness count; echo $?");
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.out, "125\n") << script;
    EXPECT_TRUE(contains(outcome.err, "No space left on device")) << script;
    // What did not fit is gone, and the file says that it is cut.
    const Account account = account_of("t.weft.partial");
    EXPECT_EQ(account.kept, account.distinct) << script;
    EXPECT_GT(account.gaps, 0) << script;
    EXPECT_EQ(leftovers(), "./t.weft.partial") << script;
  }
}

TEST_F(Faults, SharedMemoryFills) {
  WEFT_REQUIRE(run(with_disk(4, "true")).status == 0, "needs a mount namespace");
  for (int round = rounds(50); round > 0 && !HasFailure(); --round) {
    begin_round();
    const std::string script = with_disk(
        2000 + pick(4000),
        fmt::format(
            "WEFT_RUNTIME_DIR=$PWD/disk weft record --buffer 2M -- sh -c 'witness count & {} "
            "cat /dev/zero >disk/hog; {} kill -KILL $!; wait' || exit; rm disk/hog; ls disk",
            pause(), pause()));
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.out, "") << script;
    EXPECT_EQ(outcome.status, 0) << script << outcome.err;
    expect_all_accounted_for(script);
  }
}

}  // namespace
}  // namespace weft::test
