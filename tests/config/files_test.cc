// What holds for every dialect, and the vendors' own files.
#include <rapidcheck.h>

#include <filesystem>

#include "base/shell_words.h"
#include "base/text.h"
#include "config/dialects.h"
#include "config_test.h"

namespace weft::test {
namespace {

using ConfigFiles = ConfigTest;

const std::string kSamples[] = {
    "# c\nduration_ms: 70\nbuffers {\n  size_kb: 256\n  fill_policy: DISCARD\n}\n"
    "data_sources {\n  config {\n    name: \"linux.ftrace\"\n    ftrace_config {\n"
    "      ftrace_events: [\"sched/sched_switch\"]\n    }\n  }\n}\n",
    "{\n  \"backend\": \"system\"\n}\n",
    "; c\n[Debug]\naie_trace = true\ntrace_buffer_size = 2M\n[AIE_trace_settings]\n"
    "tile_based_aie_tile_metrics = {0,0}:{1,1}:all_stalls; {0,1}:off\nstart_time = 5ms\n",
};

std::string with_line_ends(std::string_view text, std::string_view end) {
  std::string changed;
  for (const char c : text) changed += c == '\n' ? end : std::string_view(&c, 1);
  return changed;
}

std::string as_utf16(std::string_view ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char c : ascii) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

TEST_F(ConfigFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string& sample : kSamples) {
    const std::string expected = settings(from_file(sample));
    ASSERT_NE(expected, settings({}));
    for (const std::string& saved :
         {with_line_ends(sample, "\r\n"), with_line_ends(sample, "\r"),
          with_line_ends(sample, " \t\n\n  "), "\xef\xbb\xbf" + sample, as_utf16(sample, true),
          as_utf16(sample, false), to_lower(sample), std::string(trim(sample))}) {
      const CaptureConfig config = from_file(saved);
      EXPECT_EQ(settings(config) + warnings(config), expected) << saved;
    }
  }
}

TEST_F(ConfigFiles, JsonMayBeginWithABlockComment) {
  const std::string comments = "/* a\n[b] */ // c\n/**/";
  EXPECT_EQ(settings(from_file(comments + kSamples[1])), settings(from_file(kSamples[1])));
  EXPECT_EQ(dialect_of(ConfigFile::of("c", comments + "[{}]")), Dialect::kQaic);
}

TEST_F(ConfigFiles, WhatIsNoConfigIsRefused) {
  EXPECT_EQ(file_refusal("# only this\n"), "c holds no settings");
  EXPECT_TRUE(contains(file_refusal(as_utf16("a: 1", true).substr(2)), "c:1: there is a NUL"));
  EXPECT_TRUE(contains(file_refusal("\xff\xfe\x01\xd8"), "c is damaged UTF-16"));
  EXPECT_TRUE(contains(file_refusal(std::string(kMiB + 1, ' ')), "c is over 1.0 MiB"));
  EXPECT_EQ(options_refusal("--config x"), "cannot read x: No such file or directory");
  EXPECT_EQ(options_refusal("--config ."), "cannot read .: Is a directory");
}

TEST_F(ConfigFiles, ALaterFileOverridesWhatItSpeaksOf) {
  write("a", kSamples[0]);
  write("b", kSamples[2]);
  const CaptureConfig config = from_options("--config a --config b");
  EXPECT_EQ(config.duration, 70 * kMillisecond);
  EXPECT_EQ(config.buffer_bytes, 2 * kMiB);
}

TEST_F(ConfigFiles, DamageIsReadOrRefusedWithItsPlace) {
  for (const std::string& sample : kSamples) {
    EXPECT_TRUE(rc::check([&] {
      std::string text = sample;
      const auto up_to = [](size_t end) {
        return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end));
      };
      for (size_t edits = up_to(4); edits > 0; --edits) {
        text.replace(up_to(text.size() + 1), up_to(5), up_to(3),
                     *rc::gen::elementOf(std::string("{}[]<>\"'\\:;,=#\n-9x\xff")));
      }
      const std::string message = file_refusal(text);
      RC_ASSERT(message == "(accepted)" || message.starts_with("c:") ||
                message == "c holds no settings");
    }));
  }
}

const std::string kData = WEFT_SOURCE_DIR "/../shared/data/";

TEST_F(ConfigFiles, HorizonsSamples) {
  WEFT_REQUIRE(std::filesystem::exists(kData + "ucp"), "needs ../shared/data/ucp");
  const auto sample = [](const std::string& name) {
    const CaptureConfig config = from_options("--config " + shell_quote(kData + "ucp/" + name));
    EXPECT_EQ(warnings(config), "");
    return config;
  };
  const CaptureConfig in_process = sample("ucp_in_process.json");
  EXPECT_EQ(settings(in_process), settings(sample("ucp_in_process.cfg")));
  EXPECT_EQ(in_process.output, "ucp.pftrace");
  EXPECT_EQ(in_process.mode, BufferMode::kStream);
  EXPECT_EQ(event_rules(in_process) + sources(in_process), "+dnn:*");

  EXPECT_TRUE(sample("ucp_system.json").system_backend);
  const CaptureConfig system = sample("ucp_system.cfg");
  EXPECT_EQ(system.mode, BufferMode::kRing);
  EXPECT_EQ(system.buffer_bytes, 128 * kMiB);
  EXPECT_EQ(sources(system),
            "sched lifetimes memory@1000 process-memory@1000 devfreq@1000 "
            "sched/sched_process_hang sched/sched_process_wait");
}

TEST_F(ConfigFiles, EveryRealXrtIniTracesHostAndDevice) {
  WEFT_REQUIRE(std::filesystem::exists(kData + "ini"), "needs ../shared/data/ini");
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kData)) {
    if (!entry.path().string().ends_with("xrt.ini")) continue;
    ++files;
    EXPECT_TRUE(
        contains(event_rules(from_options("--config " + shell_quote(entry.path().string()))),
                 "+host:* +device:*"))
        << entry.path();
  }
  EXPECT_GE(files, 4);
}

}  // namespace
}  // namespace weft::test
