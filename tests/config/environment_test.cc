// The variables, and UCP's JSON that they point to.
#include <filesystem>

#include "base/error.h"
#include "config_test.h"

namespace weft::test {
namespace {

using Environment = ConfigTest;

void set(const char* name, const char* value) { setenv(name, value, 1); }

TEST_F(Environment, WeftOptionsRankBelowTheCommandLine) {
  set("WEFT_OPTIONS", "--mode=fill --buffer 1M -o'a b.weft' --no-adapters");
  const CaptureConfig config = from_options("--buffer 2M");
  EXPECT_EQ(config.mode, BufferMode::kFill);
  EXPECT_EQ(config.buffer_bytes, 2 * kMiB);
  EXPECT_EQ(config.output, "a b.weft");
  EXPECT_FALSE(config.adapters);
}

TEST_F(Environment, BadWeftOptionsAreNamed) {
  for (const auto& [text, message] :
       {std::pair{"--mode x", "--mode: \"x\" is not known; use stream, ring or fill"},
        {"--colour", "unknown option --colour; see weft record --help"},
        {"-o ''", "--output: the file's name is empty"},
        {"--keep", "--keep needs N"},
        {"--no-adapters=1", "--no-adapters takes no value"},
        {"-o 'a", "a ' is not closed"}}) {
    set("WEFT_OPTIONS", text);
    EXPECT_EQ(options_refusal(""), std::string("WEFT_OPTIONS: ") + message);
  }
}

TEST_F(Environment, RanksRiseFromConfigToTheCall) {
  write("c", R"(output_path: "config")");
  set("HB_UCP_TRACE_LOG_LEVEL", "0");
  set("WEFT_CONFIG", "c");
  EXPECT_EQ(config_from_environment(true, "").output, "config");
  set("WEFT_OPTIONS", "-o options");
  EXPECT_EQ(config_from_environment(true, "").output, "options");
  set("WEFT_OUTPUT", "output");
  EXPECT_EQ(config_from_environment(true, "").output, "output");
  EXPECT_EQ(config_from_environment(true, "call").output, "call");
}

TEST_F(Environment, UcpLogLevelZeroGivesTheTextLog) {
  set("HB_UCP_ENABLE_PERFETTO", "false");
  set("HB_UCP_TRACE_LOG_LEVEL", "0");
  const CaptureConfig terminal = config_from_environment(true, "");
  EXPECT_TRUE(terminal.text_log);
  EXPECT_EQ(terminal.output + sources(terminal), "");
  set("HB_UCP_LOG_PATH", "ucp.log");
  EXPECT_EQ(config_from_environment(true, "").output, "ucp.log");
  EXPECT_FALSE(config_from_environment(false, "").text_log);
  set("HB_UCP_TRACE_LOG_LEVEL", "x");
  EXPECT_THROW(config_from_environment(true, ""), UsageError);
}

TEST_F(Environment, UcpPerfettoWinsOverTheLog) {
  set("HB_UCP_TRACE_LOG_LEVEL", "0");
  set("HB_UCP_ENABLE_PERFETTO", "True");
  const CaptureConfig without_path = config_from_environment(true, "");
  EXPECT_TRUE(without_path.system_backend && !without_path.text_log);

  write("u.json", R"({"backend": "in_process", "trace_config": "c"})");
  write("c", R"(output_path: "u.pftrace")");
  set("HB_UCP_PERFETTO_CONFIG_PATH", "u.json");
  const CaptureConfig config = config_from_environment(true, "");
  EXPECT_EQ(config.output, "u.pftrace");
  EXPECT_FALSE(config.system_backend);
}

using Ucp = ConfigTest;

TEST_F(Ucp, TheSystemBackendLeavesTheDefaults) {
  CaptureConfig config =
      from_file("{\"backend\": \"system\",\n\"trace_config\": \"x\",\n\"a\": 1}");
  EXPECT_TRUE(std::exchange(config.system_backend, false));
  EXPECT_EQ(settings(config), settings({}));
  EXPECT_EQ(warnings(config),
            "c:2: trace_config is ignored with the system backend\nc:3: a is ignored");
}

TEST_F(Ucp, TraceConfigIsSoughtHereAndThenBesideTheJson) {
  std::filesystem::create_directory("d");
  write("d/u.json", R"({"backend": "in_process", "trace_config": "t.cfg"})");
  write("d/t.cfg", "duration_ms: 1 other: 1");
  EXPECT_EQ(warnings(from_options("--config d/u.json")), "d/t.cfg:1: other is ignored");
  write("t.cfg", "duration_ms: 2");
  EXPECT_EQ(from_options("--config d/u.json").duration, 2 * kMillisecond);
}

TEST_F(Ucp, Refusals) {
  const std::string in_process = "{\"backend\": \"in_process\",\n\"trace_config\": ";
  const std::pair<std::string, std::string> cases[] = {
      {"{\n\"backend\": \"sys\"}", "c:2: backend is \"sys\"; use in_process or system"},
      {"{}", "c:1: backend is missing"},
      {R"({"backend": "in_process"})", "c:1: in_process needs trace_config"},
      {"{\"backend\": 1,\n\"Backend\": 2}", "c:2: backend is given twice"},
      {"{\"backend\": \"system\",\n\n}", "c:3: this is not JSON: unexpected '}'"},
      {in_process + "5}", "c:2: trace_config is \"5\"; use the path"},
      {in_process + "\"x\"}", "c:2: cannot read x: No such file"},
      {in_process + "\"c\"}", "c:2: trace_config is \"c\"; use a Perfetto text config"},
      {in_process + std::string(100'000, '['), "c:2: values nest over 32 deep"},
  };
  for (const auto& [text, part] : cases) EXPECT_TRUE(contains(file_refusal(text), part));
}

}  // namespace
}  // namespace weft::test
