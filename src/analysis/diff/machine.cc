#include "analysis/diff/machine.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace weft::diff {
namespace {

/// Each operator is held against this many at most, which keeps the time linear.
constexpr size_t kMostWitnesses = 48;
/// Work never wanders less than this. What does is timed by a clock.
constexpr double kSteady = 0.0015;
/// Work that feels a neighbour on its core wanders more than this.
constexpr double kRestless = 0.01;
/// What differs between two runs of one build and stays so, such as the layout of memory.
constexpr double kBetweenRuns = 0.01;
/// The same for work with no witness, which also feels the CPU's frequency.
constexpr double kBetweenRunsAlone = 0.025;
/// The same for a frame or stage, which also holds wake-ups.
constexpr double kBetweenRunsOfAWhole = 0.045;
/// What a machine may do to all work unseen, and what it may do when it is seen to be busier.
const double kDrift = std::log(1.35);
const double kContention = std::log(2.25);
const double kGaugeMoved = std::log(1.4);
/// More than the CPU's frequency explains.
const double kLeap = std::log(1.15);
/// The most of an operator's wander that its ratio to a twin may keep.
constexpr double kTwin = 0.7;

bool is_steady(const Timing& timing) { return timing.series.wander() < kSteady; }

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The least and the greatest. Of `enough` values, one at each end may have a reason of its own.
std::pair<double, double> extremes_of(std::vector<double> values, size_t enough) {
  std::ranges::sort(values);
  const size_t outliers = values.size() >= enough ? 1 : 0;
  return {values[outliers], values[values.size() - 1 - outliers]};
}

}  // namespace

/// What the machine did to one timing.
struct Machine::Range {
  double likely = 0;
  double low = 0;
  double high = 0;
  double noise = 0;  // the half-width of the interval, were the machine's share known
  Basis basis{};

  void include(double change) {
    low = std::min(low, change);
    high = std::max(high, change);
  }
};

/// Another operator, as seen from the one that is being judged.
struct Machine::Peer {
  double distance = 0;  // how much their ratio wanders
  double error = 0;     // of the change in that ratio
  double change = 0;    // its own, as measured
  double effect = 0;    // the part of the judged one's change that it shares
};

Machine::Machine(std::vector<Timing> operators, std::optional<double> gauge, double errors)
    : operators_(std::move(operators)), gauge_(gauge), errors_(errors) {
  constexpr double kMostSlackOfAWitness = 0.1;
  for (size_t index = 0; index < operators_.size(); ++index) {
    const Timing& timing = operators_[index];
    if (timing.slack < kMostSlackOfAWitness && !is_steady(timing)) witnesses_.push_back(index);
  }
  std::ranges::stable_sort(witnesses_, std::greater(),
                           [&](size_t index) { return operators_[index].weight; });
  witnesses_.resize(std::min(witnesses_.size(), kMostWitnesses));

  double weights = 0;
  for (const Timing& timing : operators_) weights += timing.weight;
  Series sums;
  own_.reserve(operators_.size());
  for (size_t index = 0; index < operators_.size(); ++index) own_.push_back(attribute(index));
  allow_for_scatter();
  for (size_t index = 0; index < operators_.size(); ++index) {
    const Timing& timing = operators_[index];
    const Estimate own = own_[index].change;
    const double effect = timing.series.shift() - (own.excludes_zero() ? own.value : 0);
    const double share = weights > 0 ? timing.weight / weights : 0;
    mean_ += share * effect;
    constexpr double kSizeable = 0.05;
    if (share >= kSizeable) {
      least_ = std::min(least_, effect);
      most_ = std::max(most_, effect);
    }
    const double scale = share * kSecond / std::exp(level_of(timing.series.before));
    for (size_t block = 0; block < kBlocks; ++block) {
      sums.before[block] += scale * std::exp(timing.series.before[block]);
      sums.after[block] += scale * std::exp(timing.series.after[block]);
    }
  }
  total_ = sums.logarithms();
}

// Of a network's many operators, few change with a build. How far the rest seem to have changed
// shows what the twins have failed to explain.
void Machine::allow_for_scatter() {
  constexpr size_t kEnough = 12;
  constexpr double kDeviationsPerMedian = 1.48;
  if (witnesses_.size() < kEnough) return;
  std::vector<double> sizes;
  sizes.reserve(witnesses_.size());
  for (const size_t witness : witnesses_) sizes.push_back(std::abs(own_[witness].change.value));
  const double margin = errors_ * kDeviationsPerMedian * median_of(sizes);
  for (OwnChange& own : own_) {
    if (own.basis == Basis::kClock) continue;
    own.change.low = std::min(own.change.low, own.change.value - margin);
    own.change.high = std::max(own.change.high, own.change.value + margin);
  }
}

OwnChange Machine::attribute(size_t index) const {
  const Timing& timing = operators_[index];
  if (is_steady(timing)) {
    return subtract(timing, {.noise = errors_ * timing.series.error(), .basis = Basis::kClock});
  }
  const std::vector<Peer> peers = peers_of(index);
  const bool has_twin = !peers.empty() && peers.front().distance < kTwin * timing.series.wander();
  Range range = has_twin ? range_by_twins(timing, peers) : range_by_peers(timing, peers);
  allow_for_contention(timing, peers, range);
  return subtract(timing, range);
}

/// The nearest first.
std::vector<Machine::Peer> Machine::peers_of(size_t index) const {
  const Timing& timing = operators_[index];
  std::vector<Peer> peers;
  for (const size_t witness : witnesses_) {
    const Timing& other = operators_[witness];
    if (witness == index || other.asleep != timing.asleep) continue;
    // Frame by frame follows a machine that flickers; block by block ignores interruptions.
    const Series ratio = std::ranges::min(
        {timing.series - other.series, timing.moments - other.moments}, {}, &Series::wander);
    peers.push_back({ratio.wander(), ratio.error_of_difference(), other.series.shift(),
                     timing.series.shift() - ratio.shift()});
  }
  std::ranges::stable_sort(peers, {}, &Peer::distance);
  return peers;
}

// A busy neighbour nearly doubles one loop and leaves the next alone, so one factor does not fit
// all. A twin is an operator to which this one keeps a steady ratio as the machine wanders.
Machine::Range Machine::range_by_twins(const Timing& timing, std::span<const Peer> peers) const {
  constexpr size_t kMostTwins = 5;
  const Peer& nearest = peers.front();
  const double wander = timing.series.wander();
  const double farthest = std::min(2 * nearest.distance + kSteady, wander);
  std::vector<double> effects;
  std::vector<double> changes;
  for (const Peer& peer : peers) {
    if (peer.distance <= farthest && effects.size() < kMostTwins) effects.push_back(peer.effect);
    changes.push_back(peer.change);
  }
  const double likely = median_of(effects);
  const auto [low, high] = extremes_of(effects, 3);
  // The more of its wander that a twin leaves unexplained, the less alike they take a shift.
  // That matters less in a program whose operators all took this shift alike.
  const bool uniform = peers.size() >= 3 && std::ranges::all_of(peers, [&](const Peer& peer) {
                         return std::abs(peer.effect - likely) < std::abs(likely) / 4;
                       });
  const double unexplained = std::max(0.1, nearest.distance / wander) / (uniform ? 4 : 1);
  const double unlikeness = unexplained * std::abs(likely);
  Range range{likely, low - unlikeness, high + unlikeness,
              std::hypot(errors_ * nearest.error, kBetweenRuns), Basis::kTwins};
  // If it did not even move their way, and they moved far, it may not feel what they felt.
  const double change = timing.series.shift();
  if (likely * change < 0 && std::abs(likely) > std::log(1.1) && !uniform)
    range.include(range.likely = 0);
  // Of two that part ways, the one that is further from the rest has changed. Where the rest
  // leapt without them, or there is none, it is the one that moved more.
  changes.front() = 0;
  double rest = median_of(changes);
  if (std::abs(rest) > kLeap && std::abs(change + nearest.change) < std::abs(rest)) rest = 0;
  if (effects.size() == 1 && std::abs(nearest.change - rest) > std::abs(change - rest)) {
    range.include(change);
  }
  return range;
}

// With no twin, the machine may have done to it anything from nothing to what it did to those
// that are most like it.
Machine::Range Machine::range_by_peers(const Timing& timing, std::span<const Peer> peers) const {
  const bool alone = peers.empty() && !timing.asleep;
  Range range{.noise = std::hypot(errors_ * timing.series.error(),
                                  alone ? kBetweenRunsAlone : kBetweenRuns),
              .basis = alone           ? Basis::kNone
                       : timing.asleep ? Basis::kClock
                                       : Basis::kOperators};
  if (peers.empty()) return range;
  std::vector<double> changes;
  for (const Peer& peer : peers) {
    if (peer.distance <= 1.5 * peers.front().distance + kSteady) changes.push_back(peer.change);
  }
  const auto [low, high] = extremes_of(changes, 6);
  range.include(low);
  range.include(high);
  if (const double common = median_of(changes); common * timing.series.shift() > 0) {
    range.likely = common;
  }
  return range;
}

// A neighbour that stays for a whole run leaves little trace in how the operators wander, so the
// nearest peers may be ones that do not feel it. Where the gauge saw one come or go, a leap is
// its doing if another operator leapt about as far, or if this one is restless and has no twin.
void Machine::allow_for_contention(const Timing& timing, std::span<const Peer> peers,
                                   Range& range) const {
  const double change = timing.series.shift();
  if (std::abs(change) < kLeap || std::abs(range.likely) > std::abs(change) / 2) return;
  if (!gauge_moved_with(change)) return;
  if (!peers.empty() && peers.front().distance < kTwin / 2 * timing.series.wander()) return;
  const auto leapt_too = [&](const Peer& peer) {
    return peer.change / change > 0.7 && peer.change / change < 3;
  };
  const double wander_when_slow =
      wander_of(change > 0 ? timing.series.after : timing.series.before);
  const bool leapt_alone =
      range.basis != Basis::kTwins && std::abs(change) > kDrift && wander_when_slow > kRestless;
  if (leapt_alone || std::ranges::any_of(peers, leapt_too)) range.include(range.likely = change);
}

OwnChange Machine::of_whole(const Timing& whole, double extra) const {
  const Series& series = whole.series;
  const double change = series.shift();
  if (operators_.empty() && !is_steady(whole)) {
    Range range = range_by_peers(whole, {});
    allow_for_contention(whole, {}, range);
    OwnChange own = subtract(whole, range);
    own.change.low -= std::max(extra, 0.0);
    own.change.high -= std::min(extra, 0.0);
    return own;
  }
  extra += flicker_at(whole.percent);
  // Which operators lie on its path is unknown, and queues magnify what happens to them.
  constexpr double kMagnified = 1.25;
  const double error = std::min(series.error(), (series - total_).error_of_difference());
  const double likely = (mean_ * change > 0 ? mean_ : 0) +
                        std::clamp(extra, std::min(change, 0.0), std::max(change, 0.0));
  const double low = kMagnified * std::min(least_, mean_) + std::min(extra, 0.0);
  const double high = kMagnified * std::max(most_, mean_) + std::max(extra, 0.0);
  const double noise =
      errors_ * error + whole.slack + (is_steady(whole) ? 0 : kBetweenRunsOfAWhole);
  return {{change - likely, change - high - noise, change - low + noise}, Basis::kOperators};
}

// Operators are judged by their quicker instances. A machine that is slow only part of the time
// leaves those alone, and shows in the higher percentiles of most operators at once.
double Machine::flicker_at(double percent) const {
  if (witnesses_.size() < 2) return 0;
  std::vector<double> excesses;
  excesses.reserve(witnesses_.size());
  for (const size_t witness : witnesses_) {
    const Timing& timing = operators_[witness];
    excesses.push_back(timing.moments.at(percent).shift() - timing.series.shift());
  }
  return median_of(excesses);
}

OwnChange Machine::subtract(const Timing& timing, Range range) const {
  const double limit = most_that_it_could_add(timing);
  const double change = timing.series.shift();
  const auto own = [&](double effect) { return change - std::clamp(effect, -limit, limit); };
  const double noise = std::hypot(range.noise, timing.slack);
  return {{own(range.likely), own(range.high) - noise, own(range.low) + noise}, range.basis};
}

double Machine::most_that_it_could_add(const Timing& timing) const {
  const double wander = timing.series.wander();
  const double seen = 4 * wander;
  if (timing.asleep) return seen + kBetweenRuns;
  // The gauge runs on the host's threads, and cannot speak for an engine.

  const bool contended =
      gauge_moved_with(timing.series.shift()) || (timing.on_engine && wander > kRestless);
  return std::max(seen, contended ? kContention : kDrift);
}

bool Machine::gauge_moved_with(double change) const {
  return gauge_ && std::abs(*gauge_) > kGaugeMoved && *gauge_ * change > 0;
}

std::optional<double> Machine::common_change() const {
  std::vector<double> changes;
  for (const size_t witness : witnesses_) {
    if (!operators_[witness].asleep) changes.push_back(operators_[witness].series.shift());
  }
  if (changes.size() < 3) return std::nullopt;
  return median_of(changes);
}

}  // namespace weft::diff
