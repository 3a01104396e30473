#include "base/rhythm/rhythm.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace weft::rhythm {
namespace {

/// Regular gaps differ by at most this part, which leaves room for a camera behind a queue.
constexpr Duration kPartOfGapSpread = 4;
/// Sleeps of one length differ by at most this part, or by a timer's slack and latency.
constexpr Duration kPartOfLengthSpread = 50;
constexpr Duration kTimerLatency = 100 * kMicrosecond;
/// A norm has half of the values and so many more, so that a few random ones make none.
constexpr size_t kMajority = 3;
/// A value is off its norm by more than so many jitters, and surely by more than this part.
constexpr Duration kJittersOfTolerance = 5;
constexpr Duration kPartOfMostTolerance = 5;
/// Regular periods take this part of the time even beside a hog, apart from so many pauses.
constexpr Duration kPartOfRegularTime = 4;
constexpr size_t kMostPauses = 3;
/// A loop that sleeps for less than this part of its time is paced by its work.
constexpr Duration kPartOfTimeAsleep = 16;
/// Stray wake-ups in over this part of the periods are no accidents.
constexpr size_t kPartWithEvents = 8;
/// A tick reaches a thread within so many periods, through however many others.
constexpr Duration kPeriodsOfARelay = 4;
/// Threads that only compute never keep time to this part of a period; one that spins may.
constexpr Duration kPartOfClockJitter = 100;
/// A producer and a worker may both wake the thread once a period.
constexpr size_t kWakersTried = 2;

using Durations = std::vector<Duration>;

/// The value below which that part of them lie; 0 if there are none.
Duration quantile(Durations values, size_t part = 2) {
  if (values.empty()) return 0;
  const auto chosen = values.begin() + static_cast<ptrdiff_t>(values.size() / part);
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

Duration jitter_of(std::span<const Duration> values, Duration median) {
  Durations distances(values.size());
  std::ranges::transform(values, distances.begin(),
                         [&](Duration value) { return std::abs(value - median); });
  return quantile(std::move(distances));
}

Duration sum_of(std::span<const Duration> values) {
  return std::reduce(values.begin(), values.end());
}

/// The most of `sorted` that lie within `spread_of(least)` of the least of them, if that is a clear
/// majority; else none.
std::span<const Duration> find_crowd(std::span<const Duration> sorted, auto spread_of) {
  std::span<const Duration> crowd;
  for (size_t first = 0, next = 0; first < sorted.size(); ++first) {
    while (next < sorted.size() && sorted[next] - sorted[first] <= spread_of(sorted[first])) ++next;
    if (next - first > crowd.size()) crowd = sorted.subspan(first, next - first);
  }
  const bool is_clear = crowd.size() >= std::max(kFewestPeriods, sorted.size() / 2 + kMajority);
  return is_clear ? crowd : std::span<const Duration>();
}

Norm norm_of(std::span<const Duration> crowd) {
  Norm norm{crowd[crowd.size() / 2]};
  norm.jitter = jitter_of(crowd, norm.value);
  norm.tolerance = std::min(std::max(kTimerLatency, kJittersOfTolerance * norm.jitter),
                            norm.value / kPartOfMostTolerance);
  return norm;
}

/// What lies between each two sleeps that a selector picks.
struct Periods {
  Durations lengths;
  Durations gaps;
  /// The gaps in which the thread hardly waited for a CPU. One that does may skip periods.
  Durations calm_gaps;
  Durations work;
  Durations relays;
  /// Of the periods that have any other long sleep, the first.
  Durations strays;
};

Periods collect(std::span<const Sleep> sleeps, const Selector& own) {
  Periods all;
  const Sleep* last = nullptr;
  Duration work = 0;
  Duration delay = 0;
  Duration stray = 0;
  for (const Sleep& sleep : sleeps) {
    if (sleep.follows_gap) last = nullptr;
    work += sleep.work_before;
    delay += sleep.delay_before;
    if (!own.picks(sleep)) {
      if (last != nullptr && stray == 0 && !sleep.is_forced && !sleep.is_reply &&
          sleep.length() > last->length() / kPartOfShortSleep)
        stray = sleep.length();
      continue;
    }
    all.lengths.push_back(sleep.length());
    all.relays.push_back(sleep.end - sleep.tick);
    if (last != nullptr) {
      const Duration gap = sleep.end - last->end;
      all.gaps.push_back(gap);
      if (delay < gap / kPartOfGapSpread) all.calm_gaps.push_back(gap);
      all.work.push_back(work);
      if (stray != 0) all.strays.push_back(stray);
    }
    last = &sleep;
    work = delay = stray = 0;
  }
  return all;
}

/// The time of the sorted gaps, less the pauses.
Duration time_of(std::span<const Duration> gaps) {
  return sum_of(gaps.first(gaps.size() - std::min(gaps.size(), kMostPauses)));
}

std::optional<Norm> find_gap(Durations gaps) {
  std::ranges::sort(gaps);
  const auto crowd = find_crowd(gaps, [](Duration gap) { return gap / kPartOfGapSpread; });
  if (crowd.empty() || crowd.front() < kShortestPeriod ||
      sum_of(crowd) < time_of(gaps) / kPartOfRegularTime)
    return std::nullopt;
  Norm norm = norm_of(crowd);
  // The errors of neighbouring gaps cancel, so their mean is far closer to the period than any one.
  std::erase_if(gaps, [&](Duration gap) { return !norm.fits(gap); });
  norm.value = sum_of(gaps) / std::ssize(gaps);
  return norm;
}

std::optional<Norm> find_length(Periods& periods) {
  std::ranges::sort(periods.lengths);
  std::ranges::sort(periods.gaps);
  const auto crowd = find_crowd(periods.lengths, [](Duration length) {
    return std::min(std::max(kTimerLatency, length / kPartOfLengthSpread),
                    length / kPartOfGapSpread);
  });
  if (crowd.empty() || crowd.front() < kShortestPeriod ||
      sum_of(crowd) < time_of(periods.gaps) / kPartOfTimeAsleep)
    return std::nullopt;
  return norm_of(crowd);
}

/// A wait that is part of every frame comes in most periods, and takes about the same time.
bool are_events(const Periods& periods, const std::optional<Norm>& gap) {
  // An event that has the loop's own waker cuts a period in two.
  const auto is_cut = [&](Duration one) { return gap && one < gap->value - gap->tolerance; };
  if (std::ranges::count_if(periods.gaps, is_cut) / 2 >
      std::ssize(periods.gaps) / ptrdiff_t{kPartWithEvents})
    return true;
  if (periods.strays.size() <= periods.gaps.size() / kPartWithEvents) return false;
  const Duration usual = quantile(periods.strays);
  return 2 * periods.strays.size() < periods.gaps.size() ||
         jitter_of(periods.strays, usual) > usual / kPartOfGapSpread;
}

template <typename Key, typename Weight>
auto heaviest_of(const std::map<Key, Weight>& weights) {
  return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
}

/// Long sleeps have stacks more often than the usual ones, so only the latter count.
uint32_t find_site(std::span<const Sleep> sleeps, const Rhythm& rhythm) {
  std::map<uint32_t, size_t> counts;
  for (const Sleep& sleep : sleeps) {
    if (sleep.site != 0 && rhythm.own.picks(sleep) &&
        std::abs(sleep.length() - rhythm.usual_length) <= rhythm.usual_length / kPartOfGapSpread)
      ++counts[sleep.site];
  }
  return counts.empty() ? 0 : heaviest_of(counts)->first;
}

struct Trial {
  Rhythm rhythm;
  Duration asleep = 0;
};

std::optional<Trial> try_selector(std::span<const Sleep> sleeps, const Selector& own) {
  Periods periods = collect(sleeps, own);
  if (periods.gaps.size() < kFewestPeriods) return std::nullopt;
  Rhythm rhythm{.own = own, .gap = find_gap(periods.calm_gaps)};
  if (!rhythm.gap) rhythm.gap = find_gap(periods.gaps);
  if (own.wakers == Selector::Wakers::kNone) rhythm.length = find_length(periods);
  if (!rhythm.gap && !rhythm.length) return std::nullopt;

  rhythm.period = rhythm.gap ? rhythm.gap->value : quantile(periods.gaps);
  rhythm.usual_length = quantile(periods.lengths);
  rhythm.least_work = quantile(periods.work, 10);
  rhythm.site = find_site(sleeps, rhythm);
  rhythm.has_events =
      are_events(periods, rhythm.gap) || std::ranges::any_of(sleeps, [&](const Sleep& sleep) {
        return sleep.site != 0 && sleep.site == rhythm.site && !own.has_waker_of(sleep);
      });
  rhythm.is_clocked = quantile(periods.relays) / kPeriodsOfARelay < rhythm.period ||
                      (rhythm.gap && rhythm.gap->jitter < rhythm.period / kPartOfClockJitter);
  return Trial{rhythm, sum_of(periods.lengths)};
}

std::vector<Selector> list_wakers(std::span<const Sleep> sleeps) {
  using enum Selector::Wakers;
  std::map<ThreadKey, Duration> waited;
  for (const Sleep& sleep : sleeps) {
    if (Selector{kAnyThread}.picks(sleep)) waited[sleep.waker] += sleep.length();
  }
  const size_t wakers = waited.size();
  std::vector<Selector> selectors = {{kNone}};
  while (!waited.empty() && selectors.size() <= kWakersTried) {
    selectors.push_back({kOne, heaviest_of(waited)->first});
    waited.erase(selectors.back().waker);
  }
  if (wakers > 1) selectors.push_back({kAnyThread});
  if (wakers > 0) selectors.push_back({kAll});
  return selectors;
}

/// A frame may wait for the waker of its loop too, so these take its long or short sleeps alone.
std::vector<Selector> split_by_length(std::span<const Sleep> sleeps, const Selector& all) {
  Durations lengths;
  for (const Sleep& sleep : sleeps) {
    if (all.picks(sleep)) lengths.push_back(sleep.length());
  }
  if (lengths.size() <= kFewestPeriods) return {};
  std::ranges::sort(lengths);
  // Half of the time asleep is in sleeps of at least this length.
  auto weighty = lengths.begin();
  for (Duration left = time_of(lengths) / 2; left > *weighty; ++weighty) left -= *weighty;
  const Duration middle = (lengths[lengths.size() / 4] + lengths[3 * lengths.size() / 4]) / 2;
  return {{all.wakers, all.waker, *weighty / 2},
          {all.wakers, all.waker, middle},
          {all.wakers, all.waker, 0, middle}};
}

/// A wait within a frame ends as regularly as the frame begins, plus the jitter of the work before.
bool is_source_of(const Rhythm& one, const Rhythm& other) {
  return one.gap && std::abs(one.period - other.period) < other.period / kPartOfShortSleep &&
         (!other.gap || 2 * one.gap->jitter < other.gap->jitter);
}

}  // namespace

bool Selector::has_waker_of(const Sleep& sleep) const {
  if (sleep.is_forced || sleep.is_reply) return false;
  switch (wakers) {
    case Wakers::kNone: return sleep.waker == kNoThread;
    case Wakers::kOne: return sleep.waker == waker;
    case Wakers::kAnyThread: return sleep.waker != kNoThread;
    case Wakers::kAll: break;
  }
  return true;
}

std::optional<Rhythm> learn(std::span<const Sleep> sleeps) {
  std::vector<Trial> trials;
  for (const Selector& all : list_wakers(sleeps)) {
    // Mixing timers with threads is the last resort, for traces that cannot tell them apart.
    if (all.wakers == Selector::Wakers::kAll && !trials.empty()) break;
    if (const auto trial = try_selector(sleeps, all)) {
      trials.push_back(*trial);
      continue;
    }
    for (const Selector& some : split_by_length(sleeps, all)) {
      if (const auto trial = try_selector(sleeps, some)) trials.push_back(*trial);
    }
  }
  if (trials.empty()) return std::nullopt;
  // A rare waker adds to the time asleep, but is no part of the rhythm.
  const Trial* best = &trials.front();
  for (const Trial& trial : trials) {
    if (trial.asleep / 2 > best->asleep / 3 * 2) best = &trial;
  }
  for (const Trial& trial : trials) {
    if (is_source_of(trial.rhythm, best->rhythm)) best = &trial;
  }
  return best->rhythm;
}

}  // namespace weft::rhythm
