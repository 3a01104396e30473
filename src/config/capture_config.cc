#include "config/capture_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/values.h"

namespace weft {
namespace {

std::optional<int> parse_log_level(std::string_view text) {
  if (to_lower(trim(text)) == "warn") text = "warning";
  return choose<std::optional<int>>(text, {{"verbose", 1},
                                           {"debug", 2},
                                           {"info", 3},
                                           {"warning", 4},
                                           {"error", 5},
                                           {"fatal", 6},
                                           {"off", std::nullopt}});
}

}  // namespace

void CaptureConfig::add_event_rules(bool enable, std::string_view patterns) {
  if (enable && event_rules.empty()) event_rules.push_back({false, "*"});
  for (const std::string_view pattern : split_list(patterns)) {
    event_rules.push_back({enable, std::string(pattern)});
  }
}

void CaptureConfig::add_log_rules(std::string_view rules) {
  for (const std::string_view rule : split_list(rules)) {
    const size_t equals = rule.rfind('=');
    if (equals == std::string_view::npos) {
      // A plain level is the default, wherever it stands: it undoes no rule for a source.
      const auto first_specific = std::ranges::find_if(
          log_rules, [](const LogRule& other) { return other.source_pattern != "*"; });
      log_rules.insert(first_specific, {"*", parse_log_level(rule)});
    } else {
      log_rules.push_back(
          {std::string(trim(rule.substr(0, equals))), parse_log_level(rule.substr(equals + 1))});
    }
  }
}

void CaptureConfig::add_engine_rule(EngineRule rule) {
  const auto* glob = std::get_if<std::string>(&rule.engines);
  if (glob != nullptr && glob->size() > kMaxEngineGlobBytes) {
    throw UsageError(
        fmt::format("\"{}\" is too long; use at most {} bytes", *glob, kMaxEngineGlobBytes));
  }
  if (engine_rules.size() == kMaxEngineRules) {
    throw UsageError(fmt::format(
        "there are over {} rules for engines; join some with a glob or a range", kMaxEngineRules));
  }
  engine_rules.push_back(std::move(rule));
}

BufferMode parse_buffer_mode(std::string_view text) {
  return choose<BufferMode>(
      text,
      {{"stream", BufferMode::kStream}, {"ring", BufferMode::kRing}, {"fill", BufferMode::kFill}});
}

HostClockChoice parse_host_clock(std::string_view text) {
  return choose<HostClockChoice>(text, {{"auto", HostClockChoice::kAuto},
                                        {"counter", HostClockChoice::kCounter},
                                        {"system", HostClockChoice::kSystem}});
}

uint64_t parse_buffer_size(std::string_view text) {
  const uint64_t bytes = parse_size(text);
  if (bytes < kMinBufferBytes || bytes > kMaxBufferBytes) {
    throw UsageError(fmt::format("\"{}\" is out of range; use 64K to 16G", text));
  }
  return bytes;
}

}  // namespace weft
