// No field of XRT's links a call to what it caused, so only order and time can.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "import/common/limits.h"
#include "trace/builder.h"

namespace weft::xrt {

/// How far a device's times may stick out of the host's. XRT does not record the error.
constexpr Duration kDeviceClockSlack = kMillisecond;

struct Cause {
  Timestamp ts;
  /// By then, what it caused is over.
  Timestamp until = kMaxTimestamp;
};

struct Effect {
  Timestamp ts;
  Timestamp end;
  StringId name;
};

struct Match {
  size_t cause = 0;
  size_t effect = 0;
};

struct MatchRules {
  /// Every cause asks for the same thing, so the first to ask is the first served.
  bool causes_are_alike = false;
  /// How much an effect may seem to precede its cause.
  Duration slack = 0;
};

/// Both lists are in order of time. Where several causes are pending, they are matched only if each
/// gets an effect, and those have one name or follow one another.
std::vector<Match> match_in_order(std::span<const Cause> causes, std::span<const Effect> effects,
                                  const MatchRules& rules);

/// Launches, up to the return of as many waits.
struct Round {
  std::span<const SliceId> launches;
  /// None if the round never ends.
  SliceId last_wait;
  Timestamp end = kMaxTimestamp;
};

std::vector<Round> find_rounds(const TraceBuilder& builder, std::span<const SliceId> launches,
                               std::vector<SliceId> waits);

}  // namespace weft::xrt
