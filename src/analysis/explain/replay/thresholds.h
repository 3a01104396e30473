#pragma once

#include "analysis/explain/thresholds.h"

namespace weft::explain {

// Replay.

/// A thread takes a queue's own lock, or a flag's, for less than this. Such a wait orders nothing.
constexpr Duration kShortestWait = 50 * kMicrosecond;
/// From making room in a queue, or ending a run, to the other side's next mark: a wake-up each way.
constexpr Duration kPromptReaction = 2 * kWakeReaction;
/// Over so many sleeps, errors that add up grow to four times one, and those of a clock do not.
constexpr size_t kSleepsOfADrift = 16;
/// Two threads may meet once or twice by chance. More often, a queue or a lock makes them.
constexpr size_t kLeastSightings = 3;
/// Preemption between an act and its mark seems to break a true rule, in at most this part of
/// cases.
constexpr size_t kPartOfExceptions = 20;
/// Linux moves a thread to an idle CPU long before its waits come to this part of its work.
constexpr Duration kPartOfConfinedWait = 10;
/// A thread that takes less than this part of the time from the others is noise, and stays as it
/// is.
constexpr Duration kPartOfOutsider = 500;
/// Two runs of one program differ by this share, so a smaller gain would not be seen.
constexpr double kLeastGain = 0.02;
/// A program that is slower than this is another program, and longer times could overflow.
constexpr double kLargestFactor = 1000;
/// Bounds on the work: pairs of places, polls of one wait, and the threads whose CPUs are
/// simulated.
constexpr size_t kMostPlaces = 64;
constexpr size_t kMostIdleStates = 4096;
constexpr size_t kMostOutsiders = 16;
constexpr size_t kMostRunners = 128;
/// Unasked, so many rows are replayed, or this part of a larger trace. It then costs less than the
/// load. A run or a frame costs as much as several slices.
constexpr size_t kRowsOfAdvice = 20'000;
constexpr double kPartOfAdvice = 100;
constexpr size_t kRowsOfARun = 4;
/// The three best changes are nearly always among so many with the most time on critical paths.
constexpr size_t kWorkCandidates = 5;
constexpr size_t kHogCandidates = 2;

}  // namespace weft::explain
