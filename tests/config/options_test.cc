#include <rapidcheck.h>

#include "base/shell_words.h"
#include "base/text.h"
#include "config_test.h"

namespace weft::test {
namespace {

using Options = ConfigTest;

TEST_F(Options, ASourceListNamesAllThatIsWanted) {
  const std::string polled =
      "memory@1000 process-memory@1000 cpu-load@1000 cpu-frequency@1000 temperature@1000";
  const std::tuple<std::string, std::string, bool> cases[] = {
      {"none", "", true},
      {"'Sched, MEMORY,,'", "sched memory@1000", true},
      {"block/*,/sys/a*/b", "block/* /sys/a*/b@1000", true},
      {"block/*,default", "sched irq lifetimes power " + polled + " devfreq@1000 block/*", false},
      {"-irq,-devfreq", "sched lifetimes power " + polled, false},
      {"irq,a/b,-a/b", "irq", true},
      {"irq --sources power", "power", true},
  };
  for (const auto& [list, expected, chosen] : cases) {
    const CaptureConfig config = from_options("--sources " + list);
    EXPECT_EQ(sources(config), expected) << list;
    EXPECT_EQ(config.system.chosen, chosen) << list;
  }
}

TEST_F(Options, PeriodAndKernelBufferHoldForLaterSources) {
  const CaptureConfig config =
      from_options("--poll-period 20ms --kernel-buffer 2M --sources cpu-load,/x");
  EXPECT_EQ(sources(config), "cpu-load@20 /x@20");
  EXPECT_EQ(config.system.kernel_buffer_bytes, 2 * kMiB);
}

TEST_F(Options, Conditions) {
  using enum Condition::Kind;
  const std::tuple<std::string, Condition::Kind, uint64_t, std::string> cases[] = {
      {"1.5s", kTime, 1'500'000'000, ""},
      {"Frame:0", kFrame, 0, ""},
      {"event:7", kEvent, 7, "*"},
      {"event:conv*", kEvent, 1, "conv*"},
      {"event:dnn:conv", kEvent, 1, "dnn:conv"},
      {"event:dnn:conv:3", kEvent, 3, "dnn:conv"},
      {"call", kCall, 0, ""},
  };
  for (const auto& [text, kind, number, pattern] : cases) {
    const Condition start = from_options("--start-on " + text).start_on.value();
    EXPECT_EQ(std::tie(start.kind, start.number, start.pattern), std::tie(kind, number, pattern));
  }
  EXPECT_EQ(from_options("--stop-on frame:9").stop_on.value().number, 9U);
}

TEST_F(Options, SnapshotsSelectARing) {
  const CaptureConfig config = from_options("--trigger deadline,file:/A --trigger CRASH --keep 3");
  EXPECT_EQ(config.mode, BufferMode::kRing);
  EXPECT_TRUE(config.triggers.deadline && config.triggers.crash && !config.triggers.signal);
  EXPECT_EQ(config.triggers.files, std::vector<std::string>{"/A"});
  EXPECT_EQ(config.keep, 3U);
  EXPECT_EQ(from_options("--before 1s").mode, BufferMode::kRing);
  EXPECT_EQ(from_options("--after 0 --mode ring").triggers.after, 0);
}

TEST_F(Options, ASwitchIsWrittenOnceAndMayBeRestoredFirst) {
  const auto switches = from_options("--restore /a=0 --set /a=1 --set /a=x=y").switches;
  ASSERT_EQ(switches.size(), 1U);
  EXPECT_EQ(switches[0].value, "x=y");
  EXPECT_EQ(switches[0].value_afterwards, "0");
}

TEST_F(Options, Engines) {
  EXPECT_EQ(
      engine_rules(from_options("--engine-filter bpu*,0,0:3,1,-2,1 --engine-filter 'tile(4,4)'")),
      "-* +bpu* +0,0:3,1 -2,1:2,1 +tile(4,4)");
  EXPECT_EQ(engine_rules(from_options("--engine-filter -dma[0,1],dma0")), "-dma[0,1] +dma0");
}

TEST_F(Options, RefusalsNameTheOptionAndTheFix) {
  std::string many_engines = "a";
  for (int i = 0; i < 63; ++i) many_engines += ",a";
  const std::pair<std::string, std::string> cases[] = {
      {"--sources shed", "--sources: \"shed\" is not known; use default, none, sched,"},
      {"--sources -block/*", "takes nothing away"},
      {"--sources ,", "the list is empty"},
      {"--poll-period 10us", "use 1ms or more"},
      {"--flush-period 0", "use 1ms or more"},
      {"--max-size 63K", "use 64K or more"},
      {"--keep 0", "use 1 or more"},
      {"--start-on 5", "is not a time"},
      {"--start-on frame:-1", "frame:N"},
      {"--start-on event:a:0", "count from 1"},
      {"--stop-on call", "--stop-on: \"call\" is not known"},
      {"--trigger file:", "use deadline, crash, signal or file:PATH"},
      {"--mode fill --after 1s", "--after keeps snapshots of a ring"},
      {"--trigger crash --max-size 1M", "use one of them"},
      {"--max-size 1M --mode ring", "use --mode stream"},
      {"--set /a", "is not PATH=VALUE"},
      {"--restore /a=1", "no --set names /a"},
      {"--engine-filter 3", "COLUMN,ROW"},
      {"--engine-filter 3,1:0,0", "lowest column and row first"},
      {"--engine-filter " + std::string(55, 'a'), "at most 54 bytes"},
      {"--engine-filter " + many_engines, "--engine-filter: there are over 64 rules"},
  };
  for (const auto& [words, part] : cases) EXPECT_TRUE(contains(options_refusal(words), part));
}

TEST_F(Options, WinOverFilesWhereverTheyStand) {
  write("c", R"(duration_ms: 5 output_path: "a" buffers { size_kb: 128 fill_policy: DISCARD })");
  const CaptureConfig config =
      from_options("--buffer 1M --output b --duration 0 --enable io --trigger crash --config c");
  EXPECT_EQ(config.buffer_bytes, kMiB);
  EXPECT_EQ(config.output, "b");
  EXPECT_FALSE(config.perfetto_output || config.duration);
  EXPECT_EQ(event_rules(config), "-* +io");
  EXPECT_EQ(config.mode, BufferMode::kRing);
  EXPECT_EQ(from_options("--max-size 1M --config c").mode, BufferMode::kStream);
}

TEST(Words, AreSplitAsByAShellWithoutExpansion) {
  EXPECT_EQ(split_words(R"( a\ b '$x *'"\"\n" '' ~)"),
            (std::vector<std::string>{"a b", R"($x *"\n)", "", "~"}));
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += shell_quote(word) + " ";
    RC_ASSERT(split_words(line) == words);
  }));
}

}  // namespace
}  // namespace weft::test
