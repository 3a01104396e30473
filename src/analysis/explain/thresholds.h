// The figures on which explain's inferences turn, each with its reason.
#pragma once

#include <cstddef>

#include "base/units.h"

namespace weft::explain {

// Waits between threads.

/// A thread that spins sees a change within a few microseconds, or an interrupt later.
constexpr Duration kSpinReaction = 20 * kMicrosecond;
/// Waking a thread on an idle CPU takes tens of microseconds, and more on a virtual machine.
constexpr Duration kWakeReaction = 150 * kMicrosecond;
/// Looking at a flag and going back to sleep takes less than this. Longer is work.
constexpr Duration kLongestPoll = 100 * kMicrosecond;
/// On a busy machine, late timers upset the even spells of a poll for up to so many thread states.
constexpr int kMostUnevenStates = 32;
/// Drivers start the next run sooner than this, so one that starts so soon after another waited.
constexpr Duration kEngineReaction = 200 * kMicrosecond;
/// Of more tasks than this in a frame, it is chance which one is ahead, so their engine is named.
constexpr size_t kManyTasks = 64;

// What is typical.

/// A median gains little from more frames, and a long recording has many more.
constexpr size_t kMostSamples = 1000;
/// A sample may miss the few frames that did not queue. They are among the shortest.
constexpr size_t kShortestSampled = 50;
/// The first frames may be a warm-up, and a median of five outvotes two.
constexpr size_t kLeastCalmFrames = 5;
/// Fewer frames than this at one place in their batches have no median of their own.
constexpr size_t kLeastPeers = 3;
/// A delay that is no smaller after so many frames is not what keeps the queue there.
constexpr int kHopsBetweenLooks = 8;
/// In an overload, a delay of less than this part of a usual frame is lost in the queue's jitter.
constexpr int kNewsInOverload = 10;

// Bounds that keep the work linear.

/// Real chains of locks and requests are much shorter. False events can make a circle.
constexpr int kLongestChain = 12;
/// Events with the same time can lead in a circle too.
constexpr int kMostIdleHops = 64;
/// Of a frame's other work, so many pieces nearest in time may be what a thread waited for.
constexpr size_t kNearestWork = 16;
/// Where more frames than this are open at once, they all wait through the same events.
constexpr size_t kCrowd = 32;
/// The path of a frame in a crowd has so many exact steps, and as many again that are sampled.
constexpr int kStepsInCrowd = 64;

}  // namespace weft::explain
