#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/units.h"
#include "config/device_config.h"
#include "config/system_sources.h"

namespace weft {

enum class BufferMode { kStream, kRing, kFill };

constexpr uint64_t kMinBufferBytes = 64 * kKiB;
constexpr uint64_t kMaxBufferBytes = 16 * kGiB;

enum class HostClockChoice {
  kAuto,  // the cycle counter, if the kernel trusts it
  kCounter,
  kSystem,  // clock_gettime
};

struct EventRule {
  bool enable = true;
  std::string pattern;
  /// It stands for a setting of some config, and so may well match nothing.
  bool implied = false;
};

constexpr size_t kMaxEventRules = 128;
constexpr size_t kMaxEventPatternBytes = 124;

struct LogRule {
  std::string source_pattern;
  /// A weft_level; nothing switches the source off.
  std::optional<int> lowest_level;
};

/// Tiles are the engines whose names end in a column and a row, such as "tile(2,3)" or "aie_2_3".
struct TileRange {
  uint16_t first_column = 0;
  uint16_t first_row = 0;
  uint16_t last_column = UINT16_MAX;
  uint16_t last_row = UINT16_MAX;
};

/// Whether the runs, stalls and slices of some engines are recorded.
struct EngineRule {
  bool enable = true;
  /// A glob for the engine's name, or tiles.
  std::variant<std::string, TileRange> engines;
};

constexpr size_t kMaxEngineRules = 64;
constexpr size_t kMaxEngineGlobBytes = 54;

/// When a recording starts or stops.
struct Condition {
  enum class Kind { kTime, kFrame, kEvent, kCall };

  Kind kind = Kind::kTime;
  /// Nanoseconds from the launch; a frame's number; or which of the matching events, from 1.
  uint64_t number = 0;
  /// For kEvent, as in an EventRule.
  std::string pattern;
};

/// What makes a ring keep a snapshot, besides weft_trigger.
struct Triggers {
  bool deadline = false;
  bool crash = false;
  bool signal = false;
  std::vector<std::string> files;
  Duration before = 2 * kSecond;
  Duration after = kSecond / 2;
};

/// A file, as in sysfs, that holds `value` while the capture lasts.
struct Switch {
  std::string path;
  std::string value;
  /// For a file that cannot be read back.
  std::optional<std::string> value_afterwards;
};

/// What to record, whichever way the user said it.
struct CaptureConfig {
  std::string output = "trace.weft";
  /// The output is the text log, whatever its name. Without a name, it goes to the terminal.
  bool text_log = false;
  /// The output is in Perfetto's format, unless its extension names another.
  bool perfetto_output = false;
  /// The output's folder is made if it is missing, as XRT makes its profiling_directory.
  bool make_output_folder = false;
  /// UCP's system backend: a program given this config waits for a system-wide capture.
  bool system_backend = false;

  BufferMode mode = BufferMode::kStream;
  /// For each process.
  /// The most that a program takes, with the children that it forks.
  uint64_t buffer_bytes = 32 * kMiB;
  /// It takes all of that as it starts.
  bool reserves_buffers = false;
  /// No streamed event waits longer than this for the file.
  Duration flush_period = kSecond;
  /// Full chunks are taken from the buffers at least this often.
  std::optional<Duration> drain_period;
  HostClockChoice clock = HostClockChoice::kAuto;
  bool adapters = true;
  /// For the streams that have none of their own.
  std::optional<Duration> deadline;

  std::optional<Condition> start_on;
  std::optional<Condition> stop_on;
  /// From the start.
  std::optional<Duration> duration;
  /// The recording ends when its file is this large.
  std::optional<uint64_t> size_cap;
  /// A file that is this large becomes a numbered part, and the recording goes on.
  std::optional<uint64_t> part_bytes;
  /// How many parts, or snapshots, stay.
  std::optional<uint32_t> keep;
  Triggers triggers;
  std::vector<Switch> switches;

  SystemSources system;
  DeviceConfig devices;
  /// Of the rules that match, the last counts.
  std::vector<EventRule> event_rules;
  std::vector<LogRule> log_rules;
  std::vector<EngineRule> engine_rules;
  /// Which stalls are recorded: bit N for the weft_stall_kind N.
  uint32_t stall_kinds = UINT32_MAX;

  /// What was asked for and is ignored, each with its place.
  std::vector<std::string> warnings;

  /// `patterns` is a list with commas. If the first rule of all enables, the rest start disabled.
  void add_event_rules(bool enable, std::string_view patterns);
  /// A list with commas of LEVEL or SOURCE=LEVEL.
  void add_log_rules(std::string_view rules);
  /// Throws UsageError for a rule that could not reach the programs.
  void add_engine_rule(EngineRule rule);
};

// These throw UsageError, with the accepted values.
BufferMode parse_buffer_mode(std::string_view text);
HostClockChoice parse_host_clock(std::string_view text);
uint64_t parse_buffer_size(std::string_view text);

}  // namespace weft
