#include "config_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/shell_words.h"
#include "config/option_table.h"

namespace weft::test {
namespace {

void clear_variables() {
  for (const char* name :
       {"WEFT_OPTIONS", "WEFT_CONFIG", "WEFT_OUTPUT", "HB_UCP_ENABLE_PERFETTO",
        "HB_UCP_PERFETTO_CONFIG_PATH", "HB_UCP_TRACE_LOG_LEVEL", "HB_UCP_LOG_PATH"}) {
    unsetenv(name);
  }
}

}  // namespace

ConfigTest::ConfigTest() : previous_folder_(std::filesystem::current_path()) {
  std::filesystem::current_path(path(""));
  clear_variables();
}

ConfigTest::~ConfigTest() {
  std::error_code ignored;
  std::filesystem::current_path(previous_folder_, ignored);
  clear_variables();
}

CaptureConfig ConfigTest::from_options(const std::string& words) {
  const std::vector<std::string> split = split_words(words);
  std::vector<OptionUse> uses;
  for (size_t i = 0; i < split.size(); i += 2) {
    const auto option = std::ranges::find(capture_options(), split[i], long_name);
    if (option == capture_options().end()) throw Error("there is no option " + split[i]);
    uses.push_back({&*option, split.at(i + 1)});
  }
  return config_from_options(uses);
}

CaptureConfig ConfigTest::from_file(std::string_view content) const {
  write("c", content);
  return from_options("--config c");
}

std::string ConfigTest::refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "(accepted)";
}

std::string ConfigTest::options_refusal(const std::string& words) {
  return refusal([&] { from_options(words); });
}

std::string ConfigTest::file_refusal(std::string_view content) const {
  return refusal([&] { from_file(content); });
}

std::string event_rules(const CaptureConfig& config) {
  std::vector<std::string> rules;
  rules.reserve(config.event_rules.size());
  for (const EventRule& rule : config.event_rules) {
    rules.push_back((rule.enable ? "+" : "-") + rule.pattern);
  }
  return fmt::to_string(fmt::join(rules, " "));
}

std::string engine_rules(const CaptureConfig& config) {
  std::vector<std::string> rules;
  for (const EngineRule& rule : config.engine_rules) {
    std::string& text = rules.emplace_back(rule.enable ? "+" : "-");
    if (const auto* tiles = std::get_if<TileRange>(&rule.engines)) {
      text += tiles->last_column == UINT16_MAX
                  ? "tiles"
                  : fmt::format("{},{}:{},{}", tiles->first_column, tiles->first_row,
                                tiles->last_column, tiles->last_row);
    } else {
      text += std::get<std::string>(rule.engines);
    }
  }
  return fmt::to_string(fmt::join(rules, " "));
}

std::string sources(const CaptureConfig& config) {
  const SystemSources& system = config.system;
  std::vector<std::string> names;
  for (const auto& [name, on] : {std::pair{"sched", system.sched},
                                 {"irq", system.irq},
                                 {"lifetimes", system.lifetimes},
                                 {"power", system.power}}) {
    if (on) names.emplace_back(name);
  }
  const auto add_polled = [&](std::string_view name, Duration period) {
    names.push_back(fmt::format("{}@{}", name, period / kMillisecond));
  };
  for (const auto& [name, period] : {std::pair{"memory", system.memory},
                                     {"process-memory", system.process_memory},
                                     {"cpu-load", system.cpu_load},
                                     {"cpu-frequency", system.cpu_frequency},
                                     {"temperature", system.temperature},
                                     {"devfreq", system.devfreq}}) {
    if (period) add_polled(name, *period);
  }
  names.insert(names.end(), system.tracepoints.begin(), system.tracepoints.end());
  for (const std::string& file : system.files) add_polled(file, system.file_period);
  return fmt::to_string(fmt::join(names, " "));
}

std::string warnings(const CaptureConfig& config) {
  return fmt::to_string(fmt::join(config.warnings, "\n"));
}

std::string settings(const CaptureConfig& config) {
  const Condition start = config.start_on.value_or(Condition());
  return fmt::format(
      "{} {} | {} {} {} {} | {} {} {} {} {} | {} | {} {} | {} {} {} {}", config.output,
      config.system_backend, static_cast<int>(config.mode), config.buffer_bytes,
      config.flush_period, config.drain_period.value_or(0), static_cast<int>(start.kind),
      start.number, start.pattern, config.duration.value_or(0), config.size_cap.value_or(0),
      event_rules(config), engine_rules(config), config.stall_kinds, sources(config),
      fmt::join(config.system.memory_rows, ","), config.system.kernel_buffer_bytes.value_or(0),
      config.system.kernel_drain_period.value_or(0));
}

}  // namespace weft::test
