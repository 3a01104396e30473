#include <fmt/format.h>
#include <fnmatch.h>
#include <rapidcheck.h>

#include <algorithm>

#include "config_test.h"

namespace weft::test {
namespace {

using Perfetto = ConfigTest;

std::string source(std::string_view name, std::string_view settings) {
  return fmt::format("data_sources {{ config {{ name: \"{}\" {}_config {{ {} }} }} }}\n", name,
                     name.substr(name.find('.') + 1), settings);
}

TEST_F(Perfetto, TheProgramsBufferGivesSizeAndMode) {
  const auto with = [&](const std::string& target, const std::string& more = "") {
    return from_file(more + R"(buffers { size_kb: 100 }
        buffers { size_kb: 200 fill_policy: DISCARD name: "b" }
        data_sources { config { name: "track_event" )" +
                     target + "} }");
  };
  EXPECT_EQ(with("").mode, BufferMode::kRing);
  EXPECT_EQ(with("").buffer_bytes, 100 * kKiB);
  EXPECT_EQ(with("target_buffer: 1").mode, BufferMode::kFill);
  EXPECT_EQ(with("target_buffer_name: 'b'").buffer_bytes, 200 * kKiB);
  EXPECT_EQ(with("", "write_into_file: true ").mode, BufferMode::kStream);
}

TEST_F(Perfetto, Output) {
  const CaptureConfig config = from_file(
      "write_into_file: true output_path: 'out' file_write_period_ms: 2500 duration_ms: 7 "
      "max_file_size_bytes: 5000000000");
  EXPECT_EQ(config.output, "out");
  EXPECT_TRUE(config.perfetto_output);
  EXPECT_EQ(config.flush_period, 2500 * kMillisecond);
  EXPECT_EQ(config.duration, 7 * kMillisecond);
  EXPECT_EQ(config.size_cap, 5'000'000'000U);
  EXPECT_EQ(
      from_file("write_into_file: t file_write_period_ms: 900 flush_period_ms: 40").flush_period,
      40 * kMillisecond);

  const CaptureConfig zeros = from_file("write_into_file: 1 duration_ms: 0 max_file_size_bytes: 0");
  EXPECT_FALSE(zeros.duration || zeros.size_cap || zeros.perfetto_output);
  EXPECT_EQ(zeros.output, "trace.weft");
}

TEST_F(Perfetto, OnlyWhatIsNamedIsOn) {
  const CaptureConfig config = from_file("buffers {}");
  EXPECT_EQ(event_rules(config) + sources(config), "-*");
  EXPECT_EQ(event_rules(from_file(source("track_event", ""))), "");
}

TEST_F(Perfetto, CategoriesAreNoGlobs) {
  EXPECT_EQ(event_rules(from_file(source(
                "track_event", "enabled_categories: ['a*b?[', 'x*'] disabled_categories: '*'"))),
            "-*:* +x*:* +a[*]b[?][[]:*");
}

using Patterns = std::vector<std::string>;

/// As Perfetto's C++ SDK decides: names, then prefixes, then "*"; enabling first in each round.
bool perfetto_enables(const Patterns& enabled, const Patterns& disabled, const std::string& name) {
  for (int round = 0; round < 3; ++round) {
    const auto matches = [&](const std::string& pattern) {
      if (!pattern.ends_with('*')) return round == 0 && pattern == name;
      if (pattern == "*") return round == 2;
      return round == 1 && name.starts_with(pattern.substr(0, pattern.size() - 1));
    };
    if (std::ranges::any_of(enabled, matches)) return true;
    if (std::ranges::any_of(disabled, matches)) return false;
  }
  return true;
}

TEST_F(Perfetto, CategoryRulesDecideAsPerfettoDoes) {
  EXPECT_TRUE(rc::check([&] {
    const auto pattern = rc::gen::element<std::string>("*", "a", "a*", "ab", "ab*", "abc", "b*");
    std::vector<std::pair<Patterns, Patterns>> lists(*rc::gen::inRange<size_t>(1, 3));
    std::string text;
    for (auto& [enabled, disabled] : lists) {
      enabled = *rc::gen::resize(3, rc::gen::container<Patterns>(pattern));
      disabled = *rc::gen::resize(4, rc::gen::container<Patterns>(pattern));
      std::string fields;
      for (const auto& one : enabled) fields += fmt::format("enabled_categories: '{}' ", one);
      for (const auto& one : disabled) fields += fmt::format("disabled_categories: '{}' ", one);
      text += source("track_event", fields);
    }
    const CaptureConfig config = from_file(text);
    for (const std::string name : {"a", "ab", "abc", "abd", "ac", "b", "c"}) {
      bool on = true;
      for (const EventRule& rule : config.event_rules) {
        if (fnmatch(rule.pattern.c_str(), (name + ":event").c_str(), 0) == 0) on = rule.enable;
      }
      RC_ASSERT(on == std::ranges::any_of(lists, [&](const auto& list) {
                  return perfetto_enables(list.first, list.second, name);
                }));
    }
  }));
}

TEST_F(Perfetto, FtraceEventsBecomeSourcesOrTracepoints) {
  const CaptureConfig config = from_file(source(
      "linux.ftrace",
      "ftrace_events: ['sched_switch', 'task/task_rename', 'block/block_rq_issue', 'power/*'] "
      "buffer_size_kb: 512 drain_period_ms: 30 compact_sched { enabled: true }"));
  EXPECT_EQ(sources(config), "sched lifetimes power block/block_rq_issue power/*");
  EXPECT_EQ(config.system.kernel_buffer_bytes, 512 * kKiB);
  EXPECT_EQ(config.system.kernel_drain_period, 30 * kMillisecond);
  EXPECT_EQ(warnings(config), "");
}

TEST_F(Perfetto, StatisticsArePolledAtTheirShortestPeriod) {
  const CaptureConfig config = from_file(
      source("linux.sys_stats",
             "meminfo_period_ms: 10 meminfo_counters: [MEMINFO_ACTIVE_ANON, 2] stat_period_ms: 20 "
             "cpufreq_period_ms: 30 thermal_period_ms: 40 devfreq_period_ms: 0") +
      source("linux.sys_stats", "stat_period_ms: 99") +
      source("linux.process_stats", "proc_stats_poll_ms: 500"));
  EXPECT_EQ(sources(config),
            "memory@10 process-memory@500 cpu-load@20 cpu-frequency@30 temperature@40");
  EXPECT_EQ(config.system.memory_rows, (Patterns{"Active(anon)", "MemFree"}));
}

TEST_F(Perfetto, TheVendorsFields) {
  const CaptureConfig config = from_file(
      source("linux.sys_stats",
             "bputrace_period_ms: 5 ddrinfo_period_ms: 6 ion_period_ms: 7 bpuinfo_period_ms: 8"));
  EXPECT_EQ(config.drain_period, 5 * kMillisecond);
  EXPECT_EQ(sources(config), "memory@7 devfreq@6 /sys/devices/system/bpu/bpu*/ratio@8");
  EXPECT_EQ(config.system.memory_rows,
            (Patterns{"CmaTotal", "CmaFree", "ION_heap", "ION_heap_pool"}));
  EXPECT_EQ(from_file(source("linux.sys_stats", "bpu_trace_period_ms: 9")).drain_period,
            9 * kMillisecond);
}

TEST_F(Perfetto, WhatIsIgnoredGetsOneWarning) {
  EXPECT_EQ(warnings(from_file("trigger_config { a: 1 b { c: 2 } }\n" +
                               source("linux.sys_stats", "vmstat_counters: [A, B]") +
                               source("linux.perf", "x: 1") +
                               "max_file_size_bytes: 1\nbuffers { size_kb: 4 }")),
            "c:1: trigger_config is ignored\n"
            "c:2: vmstat_counters is ignored\n"
            "c:3: the data source \"linux.perf\" is ignored; Weft has track_event, linux.ftrace, "
            "linux.sys_stats and linux.process_stats\n"
            "c:4: max_file_size_bytes is ignored: it needs write_into_file: true\n"
            "c:5: size_kb is raised to 64");
}

TEST_F(Perfetto, BothParsersSpellingsAreRead) {
  for (const char* text :
       {"buffers: { size_kb 100 };", "buffers { size_kb=100 }", "buffers { size_kb:: 0100 }",
        "buffers{size_kb:100}", "buffers <size_kb: 0x64, fill_policy: 1>",
        "buffers: [{size_kb: 1e2#c\n}]", "BUFFERS {\u00a0Size_KB = 100.0f }"}) {
    EXPECT_EQ(from_file(text).buffer_bytes, 100 * kKiB) << text;
  }
  EXPECT_EQ(from_file("output_path: \"a\\x41\\101\\7\" # c\n '\\u00e9\"\\'\n'").output,
            "aAA\a\u00e9\"'\n");
}

TEST_F(Perfetto, RefusalsNameLineAndAcceptedValues) {
  std::string categories;
  for (int i = 0; i < 129; ++i) categories += fmt::format("enabled_categories: 'c{}'\n", i);
  std::string nested;
  for (int i = 0; i < 100'000; ++i) nested += "a {";
  const std::pair<std::string, std::string> cases[] = {
      {"buffers {\nfill_policy: RING }",
       "c:2: fill_policy is \"RING\"; use RING_BUFFER or DISCARD"},
      {"duration_ms: 10.5",
       "c:1: duration_ms is \"10.5\"; use a whole number from 0 to 4294967295"},
      {"duration_ms: -1", "use a whole number"},
      {"duration_ms: 4294967296", "use a whole number"},
      {"duration_ms: nan", "use a whole number"},
      {"duration_ms: 1,000", "c:1: expected the name"},
      {"duration_ms: 1\nduration_ms: 2", "c:2: duration_ms is also given on line 1"},
      {"write_into_file: yes", "use true or false"},
      {"buffers: 5", "use a block in { }"},
      {"duration_ms {}", "is a block"},
      {"\nbuffers {\n\n", "c:2: buffers has no closing }"},
      {"\noutput_path: \"a\n\n", "c:2: a \" is not closed"},
      {"output_path: 'C:\\dir'", "expected an escape"},
      {"buffers {}\n// c",
       "c:2: expected the name of a Perfetto config's field, but found \"// c\"; a"},
      {"data_sources { config {} }", "needs config { name"},
      {"data_sources { config { name: 'a' target_buffer: 1 } }", "from 0 to 0"},
      {source("linux.ftrace", "ftrace_events: 'a/b/c'"), "use GROUP/EVENT"},
      {source("linux.sys_stats", "meminfo_period_ms: 1 meminfo_counters: X"), "MEMINFO_MEM_TOTAL,"},
      {source("track_event", categories), "c:129: there are over 128 categories"},
      {"opencl_trace=true", "c:1: this is no config that Weft knows"},
      {nested, "c:1: blocks nest over 32 deep"},
  };
  for (const auto& [text, part] : cases) EXPECT_TRUE(contains(file_refusal(text), part));
}

}  // namespace
}  // namespace weft::test
