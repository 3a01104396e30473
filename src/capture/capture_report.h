#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "capture/host_clock.h"
#include "config/capture_config.h"
#include "format/buffer.h"

namespace weft {

/// What a capture has to tell its user at the end. Its size does not grow with the run.
struct CaptureReport {
  struct Loss {
    uint64_t events = 0;
    uint64_t begin_ticks = UINT64_MAX;
    uint64_t end_ticks = 0;
    /// "on thread infer"; empty if nothing was lost.
    std::string first_place;
    bool other_places = false;

    void add(const std::string& place, uint64_t count, uint64_t begin, uint64_t end);
  };

  uint64_t events = 0;
  uint64_t bytes = 0;
  uint64_t processes = 0;  // one that calls exec counts again
  Duration duration = 0;
  std::array<Loss, format::kTallies> losses;  // by LossKind
  /// The least that a process got, when that is less than asked for.
  std::optional<uint64_t> shrunk_buffer_bytes;
  int no_buffer_error = 0;
  uint64_t unreadable_buffers = 0;
  bool command_failed = false;
  bool left_survivors = false;
  std::array<bool, format::kMaxRules> rule_matched{};

  bool lost_nothing() const;
  Loss& loss(format::LossKind kind) { return losses[static_cast<size_t>(kind)]; }
  const Loss& loss(format::LossKind kind) const { return losses[static_cast<size_t>(kind)]; }
};

/// What was lost or went wrong, each with its remedy. Empty if all went well.
std::vector<std::string> describe_problems(const CaptureReport& report, const CaptureConfig& config,
                                           const HostClock& clock);

}  // namespace weft
