#include "base/rhythm/choice.h"

#include <algorithm>

namespace weft::rhythm {
namespace {

/// Only the last of a pool to finish wakes the thread that waits for them all.
constexpr size_t kFramesOfAReply = 16;
/// A heartbeat, or the sweep of a cache, takes less than this part of its period.
constexpr Duration kPartOfIdleWork = 200;
/// A thread that wakes more rarely than this, and then does nothing, has no deadline to meet.
constexpr Duration kLongestIdlePeriod = 250 * kMillisecond;
/// Nor has an idle one beside a loop of its process that is so many times as fast.
constexpr Duration kRatesOfAMainLoop = 4;
/// A short program in a pipe may keep step with the other end for a moment.
constexpr Duration kShortestLoop = 20 * kMillisecond;

bool is_own_loop(const Loop& loop) {
  const bool is_worker = loop.replies > 1 && loop.replies >= loop.frames / kFramesOfAReply;
  return loop.frames >= kFewestPeriods && loop.is_clocked && !is_worker &&
         (loop.is_real_time || loop.period >= kShortestLoop / static_cast<Duration>(loop.frames));
}

}  // namespace

bool Loop::is_idle() const {
  return work / static_cast<Duration>(std::max<size_t>(frames, 1)) <
         std::max(kLongestLook, period / kPartOfIdleWork);
}

bool is_worth_a_stream(const Loop& loop, std::span<const Loop> all) {
  if (!is_own_loop(loop)) return false;
  if (loop.is_real_time || !loop.is_idle()) return true;
  return loop.period <= kLongestIdlePeriod && std::ranges::none_of(all, [&](const Loop& other) {
           const bool is_serious = other.is_real_time || !other.is_idle();
           return other.process == loop.process && is_own_loop(other) &&
                  other.period * (is_serious ? 1 : kRatesOfAMainLoop) <= loop.period;
         });
}

}  // namespace weft::rhythm
