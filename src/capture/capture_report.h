#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "config/capture_config.h"
#include "format/buffer.h"

namespace weft {

/// What a capture has to tell its user at the end. Its size does not grow with the run.
struct CaptureReport {
  struct Loss {
    uint64_t events = 0;
    Timestamp begin = kMaxTimestamp;
    Timestamp end;
    /// "on thread infer"
    std::string first_place;
    bool other_places = false;

    void add(const std::string& place, uint64_t count, Timestamp first, Timestamp last);
    bool happened() const { return begin != kMaxTimestamp; }
  };

  Timestamp launch = now();
  /// Messages count time from here.
  Timestamp start = launch;
  bool started = true;
  bool is_of_system = false;
  uint64_t events = 0;
  uint64_t system_events = 0;

  uint64_t processes = 0;  // one that calls exec counts again
  uint64_t cores = 0;      // of devices
  Duration duration = 0;
  std::array<Loss, format::kLossKinds> losses;  // by LossKind
  Loss kernel_overruns;
  /// A clock on a CPU counts those of other programs too.
  uint64_t lost_stacks = 0;
  /// Of a probed function.
  bool lacks_calls = false;
  Loss dropped_on_cores;
  Loss overwritten_on_cores;
  Loss too_deep_on_cores;
  Loss wiped_on_cores;
  /// For want of room in the file.
  Loss left_out;
  bool reached_cap = false;
  uint64_t triggers_ignored = 0;
  /// The least that a process got, when that is less than asked for.
  std::optional<uint64_t> shrunk_buffer_bytes;
  /// Why processes took no part, each with its remedy.
  std::set<std::string> absence_reasons;
  uint64_t unreadable_buffers = 0;
  /// A dormant program had room for less than was asked for.
  std::optional<uint64_t> dormant_buffer_bytes;
  bool has_confined_program = false;
  bool met_busy_program = false;
  bool triggered_in_vain = false;
  bool switch_is_stuck = false;
  bool command_failed = false;
  bool left_survivors = false;
  std::array<bool, format::kMaxRules> rule_matched{};

  std::array<bool, format::kMaxEngineFilters> engine_rule_matched{};

  bool lost_nothing() const;
  bool is_empty() const { return !has_subjects() && system_events == 0; }
  bool has_subjects() const { return processes != 0 || cores != 0; }
  Loss& loss(format::LossKind kind) { return losses[static_cast<size_t>(kind)]; }
  const Loss& loss(format::LossKind kind) const { return losses[static_cast<size_t>(kind)]; }
};

/// What was lost or went wrong, each with its remedy. Empty if all went well.
std::vector<std::string> describe_problems(const CaptureReport& report,
                                           const CaptureConfig& config);

/// "4,073 events in 3.25 s, none lost"
std::string describe_contents(const CaptureReport& report);

/// Why the recording should replace no file; or empty.
std::string why_void(const CaptureReport& report);

/// If it holds nothing, or is of the whole system and no program took part: how to change that.
std::optional<std::string> describe_absence(const CaptureReport& report,
                                            const CaptureConfig& config);

}  // namespace weft
