#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace weft {

enum class BufferMode { kStream, kRing, kFill };

enum class HostClockChoice {
  kAuto,  // the cycle counter, if the kernel trusts it
  kCounter,
  kSystem,  // clock_gettime
};

struct EventRule {
  bool enable = true;
  std::string pattern;
};

struct LogRule {
  std::string source_pattern;
  /// A weft_level; nothing switches the source off.
  std::optional<int> lowest_level;
};

/// What to record, whichever way the user said it.
struct CaptureConfig {
  BufferMode mode = BufferMode::kStream;
  /// For each process.
  uint64_t buffer_bytes = 32 * kMiB;
  std::optional<Duration> duration;
  HostClockChoice clock = HostClockChoice::kAuto;
  bool adapters = true;
  /// Of the rules that match, the last counts.
  std::vector<EventRule> event_rules;
  std::vector<LogRule> log_rules;

  /// `patterns` is a list with commas. If the first rule of all enables, the rest start disabled.
  void add_event_rules(bool enable, std::string_view patterns);
  /// A list with commas of LEVEL or SOURCE=LEVEL.
  void add_log_rules(std::string_view rules);
};

// These throw UsageError, with the accepted values.
BufferMode parse_buffer_mode(std::string_view text);
HostClockChoice parse_host_clock(std::string_view text);
uint64_t parse_buffer_size(std::string_view text);

}  // namespace weft
