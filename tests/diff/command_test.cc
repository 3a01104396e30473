// weft diff, as a user runs it.
#include <fmt/core.h>

#include "base/units.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class DiffCommand : public ShellTest {
 protected:
  void SetUp() override {
    write_log("old.txt", 2000, "v1");
    write_log("new.txt", 2200, "v2");
  }

  /// Frames of a "resize" of 1 ms, and then one more slice. `name` and `model` are as in a log.
  void write_log(std::string_view file, int64_t microseconds, std::string_view model,
                 int frames = 40, std::string_view name = "conv") const {
    std::string log = fmt::format(
        "weft 1.000000000 begin version=1 ;\nweft 1.000000000 metadata name=model value={} ;\n"
        "weft 1.000000000 metadata name=board value=x5 ;\nweft 1.000000000 metadata "
        "name=trigger_ts value={} ;\n",
        model, microseconds);
    for (int number = 0; number < frames; ++number) {
      log += fmt::format(
          "weft {0}.000000000 frame id=camera/{0} dur={1} deadline_ns=3100000 status={2} ;\n"
          "weft {0}.000000000 slice dur=1000000 name=resize {3} frame_id=camera/{0} ;\n"
          "weft {0}.001000000 slice dur={4} name={5} {3} frame_id=camera/{0} ;\n",
          number + 1, (1000 + microseconds) * kMicrosecond, microseconds > 2100 ? "missed" : "ok",
          "track_id=thread/app/7/main/7", microseconds * kMicrosecond, name);
    }
    write(file,
          log + fmt::format("weft {}.000000000 end lines={} ;\n", frames + 1, 3 * frames + 5));
  }
};

TEST_F(DiffCommand, LeadsWithTheAnswer) {
  const Outcome outcome = run("weft diff old.txt new.txt --fail-over 5%");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out, R"(Regression over 5%: conv is 10.0% slower (+9.9% to +10.1%)

camera: 40 -> 40 frames
  typical 3.00 ms -> 3.20 ms, +6.7% (+6.7% to +6.7%)
  0 -> 40 missed, +100% (+89.9% to +100%) of those that ended

Changed
      old      new  measured       without the machine  name
  2.00 ms  2.20 ms    +10.0%  +10.0% (+9.9% to +10.1%)  conv (regression)
  3.00 ms  3.20 ms     +6.7%    +6.7% (+6.6% to +6.7%)  a typical frame of camera (regression)

Versions
  model: v1 -> v2

Compared 3 timings; 1 had too few samples.
)");
}

TEST_F(DiffCommand, AnUnclearOutcomeHasAStatusOfItsOwn) {
  // Both operators wander a little, and take 22% longer, as they would on a slower machine.
  for (const auto& [file, percent] : {std::pair{"old.txt", 100}, {"slow.txt", 122}}) {
    std::string log = "weft 1.000000000 begin version=1 ;\n";
    for (int number = 0; number < 200; ++number) {
      log += fmt::format(
          "weft {}.000000000 slice dur={} name=op{} track_id=thread/app/7/main/7 ;\n", number + 1,
          percent * (20000 + 300 * (number / 10 % 4) + 50 * (number % 3)), number % 2);
    }
    write(file, log + "weft 201.000000000 end lines=202 ;\n");
  }
  const Outcome outcome = run("weft diff old.txt slow.txt --fail-over 5%");
  EXPECT_TRUE(outcome.out.starts_with("Unclear: ")) << outcome.out;
  EXPECT_EQ(outcome.status, 4);
  EXPECT_EQ(run("weft diff old.txt slow.txt --fail-over 5% --json -o diff.html").status, 4);
  EXPECT_EQ(run("weft diff old.txt slow.txt --fail-over 25%").status, 0);
  EXPECT_EQ(run("weft diff old.txt slow.txt").status, 0);
}

TEST_F(DiffCommand, FailsOnlyOverTheLimit) {
  EXPECT_TRUE(output_of("weft diff old.txt new.txt").starts_with("Changed: conv is 10.0% slower"));
  EXPECT_TRUE(output_of("weft diff old.txt new.txt --fail-over 11%").starts_with("No regression"));
  EXPECT_TRUE(contains(output_of("weft diff new.txt old.txt --fail-over 5%"), "9.1% faster"));
  EXPECT_TRUE(output_of("weft diff old.txt old.txt").starts_with("No change"));
  EXPECT_EQ(run("weft diff old.txt old.txt --fail-over 0").status, 0);
}

TEST_F(DiffCommand, TakesALimitAsPeopleTypeIt) {
  for (const std::string limit : {"5%", " 5 % ", "+5%", "2.5%", ".5%", "0"}) {
    EXPECT_EQ(run("weft diff old.txt new.txt --fail-over '" + limit + "'").status, 3) << limit;
  }
  for (const std::string limit : {"5", "0.05", "-5%", "5ms", "nan%", "inf%", "%", "2,5%", " "}) {
    const Outcome outcome = run("weft diff old.txt new.txt --fail-over='" + limit + "'");
    EXPECT_EQ(outcome.status, 2) << limit;
    EXPECT_TRUE(contains(outcome.err, "write one like 5%"));
  }
}

TEST_F(DiffCommand, ComparesAWindowOfBoth) {
  EXPECT_TRUE(contains(output_of("weft diff old.txt new.txt --from 4.5s --to 34.5s"),
                       "camera: 30 -> 30 frames"));
}

TEST_F(DiffCommand, NeedsTwoReadableTraces) {
  EXPECT_EQ(run("weft diff old.txt").status, 2);
  EXPECT_EQ(run("weft diff old.txt new.txt new.txt").status, 2);
  const Outcome outcome = run("weft diff old.txt absent.weft");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "absent.weft"));
}

TEST_F(DiffCommand, AGateThatComparedNothingFails) {
  write_log("short.txt", 2000, "v3", 3);
  const Outcome outcome = run("weft diff old.txt short.txt --fail-over 5%");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "nothing could be compared"));
  EXPECT_TRUE(contains(output_of("weft diff old.txt short.txt"), "model: v1 -> v3"));
}

TEST_F(DiffCommand, JsonHasTheFigures) {
  EXPECT_EQ(run("weft diff old.txt new.txt --fail-over 5% --json > diff.json").status, 3);
  EXPECT_EQ(
      output_of("jq -c '[.schema_version, .gate, .versions, (.comparisons[0]"
                " | .name, .old.time_ns, .change_ns.value, .own_change.value)]' diff.json"),
      R"([1,"regression",[{"name":"model","old":["v1"],"new":["v2"]}],"conv",2000000,200000,0.1])");
}

TEST_F(DiffCommand, TheManualHasEveryKey) {
  const std::string keys = output_of(
      "weft diff old.txt new.txt --json | jq -r '[.. | objects | keys[]] | unique[]' > keys\n"
      "while read -r key; do grep -q \"\\`$key\\`\" '" WEFT_SOURCE_DIR
      "/docs/diff.md' || echo \"$key\"; done < keys");
  EXPECT_EQ(keys, "");
  EXPECT_TRUE(contains(read("keys"), "own_change"));
}

TEST_F(DiffCommand, NamesStayText) {
  constexpr std::string_view kName = R"("{} %s \x1b[2J\n\"é")";
  write_log("old.txt", 2000, "v1", 40, kName);
  write_log("new.txt", 2200, kName, 40, kName);
  const std::string text = output_of("weft diff old.txt new.txt");
  EXPECT_TRUE(text.starts_with(R"(Changed: {} %s \x1b[2J\n"é is 10.0% slower)")) << text;
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_EQ(output_of("weft diff old.txt new.txt --json | jq -r '.comparisons[0].name'"),
            "{} %s \x1b[2J\n\"é");
}

}  // namespace
}  // namespace weft::test
