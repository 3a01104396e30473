// The figures on which explain's inferences turn, each with its reason.
#pragma once

#include <cstddef>
#include <cstdint>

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

// Guessed loops, steps and ranks.

/// Fewer instances than this give no typical one.
constexpr int64_t kLeastRepeats = 5;
/// So many of a name's slices tell whether it is idle.
constexpr int64_t kIdleSamples = 32;
/// So many rounds tell whether a loop repeats the same work.
constexpr size_t kRoundSamples = 256;
/// A round's first slices are enough to tell what it does.
constexpr size_t kMostSlicesSampled = 1024;
/// A loop has this share of the work. The rest may be a start-up, or rounds that are cut.
constexpr double kLeastCover = 0.6;
/// No more of the work may be of kinds that the loop does not have, as in a start-up.
constexpr double kMostForeignShare = 0.25;
/// A name is usual if this share of the rounds have it, so a loop may alternate between kinds.
constexpr double kUsualShare = 0.25;
/// A round resembles the others if this share of its work has usual names.
constexpr double kAlikeShare = 0.75;
/// So many of a loop's rounds take within twice the same time, even if two kinds alternate.
constexpr double kNormalShare = 0.45;
/// A slice that holds this share of the launches is the step, whatever else comes more rarely.
constexpr double kStepShare = 0.8;
/// Each loop that is tried costs a pass over the trace, and steps are among the rarest.
constexpr size_t kMostLoopsTried = 8;
/// An engine whose first recorded task waited longer than this had work from before the trace.
constexpr Duration kUnrecordedWork = kMillisecond;
/// Ranks finish a collective within this time of each other, with the error of one machine's
/// clocks.
constexpr Duration kEndsTogether = 20 * kMicrosecond;
/// Or within this part of the longest's time: an error of the clocks that small changes no cause.
constexpr Duration kEndsTogetherPart = 10;

// What limits the rate, and how a program behaves.

/// Hand-overs and jitter keep even a bottleneck idle for some of the time.
constexpr double kSaturated = 0.85;
/// What is left of this much may be the cost of a loop, or of a scope.
constexpr double kNearlyAll = 0.95;
/// Frames that end at under this share of the rate at which they begin are piling up.
constexpr double kKeepingUp = 0.9;
/// A frame that begins within this share of a period after another's end has waited for it.
constexpr double kAtOnce = 0.02;
/// Beside one rival for every two of them, threads lose this share of their time.
constexpr double kStarvedShare = 0.33;
/// More parts of a thread would only crowd the report.
constexpr size_t kMostParts = 5;
/// Habits are regular, so this many rows show them as well as all do.
constexpr size_t kHabitSamples = 4096;
/// Runs that follow each other on a device's engines may seem to overlap by this much.
constexpr Duration kEngineTimingError = 10 * kMicrosecond;

// Clocks.

/// An error of less than this part of a frame moves too little time to change its first cause.
constexpr int kNegligibleError = 20;
/// What an unknown error counts as: longer than any wait.
constexpr Duration kUnknownError = 3600 * kSecond;

// Locks, requests, and CPUs that are shared.

/// A waiter sleeps for most of its time even on a busy machine, so few releases miss it.
constexpr size_t kMostMissedForOneWoken = 2;
/// One wait for a thread may be chance, such as a lock that both happened to want.
constexpr int kLeastWaitsOfAHabit = 2;
/// Threads that share a CPU fairly take turns of a few milliseconds.
constexpr Duration kLongestTimeSlice = 10 * kMillisecond;
/// A thread that shares its CPU fairly waits about as long as it runs, for each of a few rivals.
constexpr int kMostRivals = 3;
/// An event loop that is woken for a coroutine resumes it within this time.
constexpr Duration kLoopReaction = kMillisecond;
/// What comes in one round of an event loop is noticed in the second, and resumes its coroutine in
/// the third.
constexpr size_t kRoundsToResume = 3;

// What the machine did.

/// The scheduler's own count differs from the time between switches by less than this.
constexpr Duration kLeastSteal = 50 * kMicrosecond;
/// A shorter wait for a CPU is no more than a wake-up takes.
constexpr Duration kLongWait = 200 * kMicrosecond;
/// Most ticks come within this of each other's place in the period.
constexpr Duration kTickJitter = 100 * kMicrosecond;
/// A running CPU takes a tick sooner than this after it is due.
constexpr Duration kLateTick = 250 * kMicrosecond;
/// A timer gives the ticks if it comes on time at this share of the moments when the CPU is busy.
constexpr double kLeastShareOnTime = 0.6;
/// Fewer ticks could be on time by chance, and more teach nothing.
constexpr size_t kFewestTicks = 8;
constexpr size_t kMostInterruptsSampled = 20'000;
/// An idle CPU takes a runnable thread sooner than this, also out of its deepest sleep.
constexpr Duration kLongestIdleWait = kMillisecond;
/// The kernel's default period of a CPU limit, for a trace that does not say.
constexpr Duration kUsualQuotaPeriod = 100 * kMillisecond;
/// The scheduler never passes a thread over for this long in favour of one equal.
constexpr Duration kUnfairWait = 20 * kMillisecond;
/// A thread that is let go gets a busy CPU within a time slice or two.
constexpr Duration kReleaseSpread = 10 * kMillisecond;
/// Fewer waits could end at one place in the period by chance.
constexpr size_t kFewestReleases = 4;
/// Cores of one kind differ by less, as when a few of them may boost a little higher.
constexpr double kWeakerKindBelow = 0.9;
/// A little core also does less in each cycle: at worst this much of what a big one does.
constexpr double kLeastWorkPerCycle = 1.0 / 3;
/// A frequency that is read from the hardware wavers by less.
constexpr double kThrottledBelow = 0.97;
/// The median frequency gains little from more turns.
constexpr size_t kTurnsSampled = 4096;
/// Threads that a quota let go together tell no more than the first few of them.
constexpr size_t kMostWaitsKept = 64;
/// A CPU that a quota leaves idle goes so within a few runs.
constexpr size_t kMostRunsSearched = 256;
/// Real cgroups are under far fewer limits.
constexpr size_t kDeepestCgroups = 16;

// Late starts and drops.

/// Fewer gaps between frames show no rhythm.
constexpr size_t kLeastGaps = 8;
/// A period is the median of so many gaps, so that it follows a drift or a change of rate.
constexpr size_t kGapsOfAPeriod = 64;
/// A gap is regular if it is off by no more than this part of the period.
constexpr Duration kPartOfRegularGap = 5;
/// A stream may pause so many times, for any time, and not count as bursty.
constexpr size_t kMostPauses = 3;
/// A start is late by more than ordinary jitter if it exceeds all of these: a usual wake-up's
/// worst, a part of the period, and a multiple of the stream's own median jitter.
constexpr Duration kLeastLateStart = 500 * kMicrosecond;
constexpr Duration kPartOfLateStart = 10;
constexpr Duration kJittersOfLateStart = 5;
/// A thread that waits for another's work goes on within this time. No period is as short.
constexpr Duration kPromptStart = 100 * kMicrosecond;
/// A tick reaches its source through at most so many threads.
constexpr int kMostRelays = 4;
/// A drop keeps no more causes, since there may be as many drops as frames.
constexpr size_t kMostCausesOfADrop = 8;
/// A delay explains a drop if it exceeds this part of a typical frame.
constexpr Duration kPartThatDrops = 4;
/// A recording goes on for a moment after its program, which may have left in mid-frame.
constexpr Duration kGrace = 250 * kMillisecond;

// The function behind a cause.

/// One sample may fall anywhere.
constexpr uint32_t kLeastSamples = 2;
/// A function that typical frames run too needs so many standard deviations more samples.
constexpr double kDeviations = 2;
/// Samples that stand for less of an excess than this may have missed what took the time.
constexpr double kLeastSampledShare = 0.4;
/// With over half of the excess, a function has no rival; the rest is room for chance.
constexpr double kMostOfExcess = 0.6;
/// With fewer samples, it may be chance that no function stands out.
constexpr uint32_t kSamplesOfASpread = 6;
/// So many samples of typical frames would probably have met a function with a tenth of their time.
constexpr size_t kSamplesOfAbsence = 20;
/// A wait with no stack may take that of a like one beside it, if it is at least this long,
constexpr Duration kShortestTwin = 5 * kMillisecond;
/// and so many times as long as the gap between the two.
constexpr int kWaitsForOneGap = 8;
/// The interrupt in which a sample is taken does not last this long.
constexpr Duration kLongestInterrupt = kMillisecond;

// What is worth saying.

/// A median of fewer frames says little.
constexpr size_t kLeastComparable = 5;
/// A cause with a smaller share of the delay is noise; so is an unsure one below the second.
constexpr double kLeastShare = 0.03;
constexpr double kLeastUnsureShare = 0.1;
/// Frames run back to back if the usual gap between them is at most this part of a frame. A gap
/// among them is then worth a word if it has room for so many frames.
constexpr Duration kPartBetweenFrames = 4;
constexpr Duration kFramesOfALongGap = 2;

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

// Bounds that keep the work linear.

/// Real chains of locks and requests are much shorter. False events can make a circle.
constexpr int kLongestChain = 12;
/// Events with the same time can lead in a circle too.
constexpr int kMostIdleHops = 64;
/// Of a frame's other work, so many pieces nearest in time may be what a thread waited for.
constexpr size_t kNearestWork = 16;
/// A wait for another rank that is under this part of a step holds none of its main causes.
constexpr Duration kMostRankWaits = 64;
/// Where more frames than this are open at once, they all wait through the same events.
constexpr size_t kCrowd = 32;
/// The path of a frame in a crowd has so many exact steps, and as many again that are sampled.
constexpr int kStepsInCrowd = 64;

}  // namespace weft::explain
