#include "trace/clock_fit.h"

#include <cmath>
#include <tuple>
#include <utility>

namespace weft {
namespace {

/// What a crystal may be off by, and NTP may add, when the syncs cannot tell.
constexpr double kAssumedDrift = 200e-6;
/// Bounds the time to fit a wild clock. What is left shows in the error.
constexpr int kMaxSplits = 32;

Duration width_of(const ClockSync& sync) { return sync.after - sync.before; }
Timestamp middle_of(const ClockSync& sync) { return sync.before + width_of(sync) / 2; }
double half_width_of(const ClockSync& sync) { return static_cast<double>(width_of(sync)) / 2; }

/// By how much a line misses a bracket, if it is `expected` after `base` there.
double miss(const ClockSync& sync, const ClockSync& base, double expected) {
  return std::abs(static_cast<double>(middle_of(sync) - middle_of(base)) - expected) -
         half_width_of(sync);
}

void keep_narrow(std::vector<ClockSync>& syncs) {
  if (syncs.size() <= 2) return;
  std::vector<Duration> widths(syncs.size());
  std::ranges::transform(syncs, widths.begin(), width_of);
  const auto lower_quartile =
      widths.begin() + static_cast<ptrdiff_t>(std::max<size_t>(1, widths.size() / 4));
  std::ranges::nth_element(widths, lower_quartile);
  std::erase_if(syncs,
                [&](const ClockSync& sync) { return width_of(sync) > 2 * *lower_quartile + 1; });
}

}  // namespace

ClockFit ClockFit::from_syncs(std::vector<ClockSync> syncs, CounterSpec counter) {
  ClockFit fit;
  if (counter.bits >= 8 && counter.bits < 64) fit.mask_ = (uint64_t{1} << counter.bits) - 1;
  const double nominal =
      counter.ticks_per_second == 0 ? 0 : 1e9 / static_cast<double>(counter.ticks_per_second);

  for (ClockSync& sync : syncs) {
    sync.before = std::clamp(sync.before, kEarliestRecorded, kLatestRecorded);
    sync.after = std::clamp(sync.after, kEarliestRecorded, kLatestRecorded);
    if (sync.after < sync.before) std::swap(sync.before, sync.after);
  }
  std::ranges::sort(syncs, {}, middle_of);
  fit.unwrap_syncs(syncs, nominal);
  keep_narrow(syncs);

  std::vector<ClockSync> rising;
  for (const ClockSync& sync : syncs) {
    if (rising.empty() || (distance(rising.back().ticks, sync.ticks) > 0 &&
                           distance(rising.front().ticks, sync.ticks) > 0 &&
                           middle_of(sync) > middle_of(rising.back()))) {
      rising.push_back(sync);
    } else if (sync.before > rising.back().after && sync.ticks != rising.back().ticks) {
      ++fit.rejected_;
    }
  }

  const ClockSync& first = rising.front();
  const ClockSync& last = rising.back();
  const auto span = static_cast<double>(middle_of(last) - middle_of(first));
  // A reading is up to a tick old.
  const double measured = rising.size() > 1 ? span / distance(first.ticks, last.ticks) : 0;
  const double rate_error =
      rising.size() > 1 ? (half_width_of(first) + half_width_of(last) + measured) / span : INFINITY;

  if (rising.size() == 1 && nominal == 0) {
    fit.fit_nominal_line(rising, 1);
    fit.rate_error_ = -1;
  } else if (nominal == 0 || rate_error <= kAssumedDrift ||
             !fit.fit_nominal_line(rising, nominal)) {
    fit.mean_ns_per_tick_ = measured;
    fit.rate_error_ = rate_error;
    fit.fit_between(rising, kMaxSplits);
    fit.knots_.push_back({last.ticks, middle_of(last), measured});
    if (nominal != 0) fit.drift_ppm_ = (nominal / measured - 1) * 1e6;
  }
  return fit;
}

/// Goes through the narrowest bracket at the rate of the spec, unless another contradicts that.
bool ClockFit::fit_nominal_line(std::span<const ClockSync> syncs, double ns_per_tick) {
  const ClockSync& base = *std::ranges::min_element(syncs, {}, width_of);
  double worst = 0;
  for (const ClockSync& sync : syncs) {
    const double expected = distance(base.ticks, sync.ticks) * ns_per_tick;
    const double amount = miss(sync, base, expected);
    if (amount > half_width_of(base) + ns_per_tick + kAssumedDrift * std::abs(expected))
      return false;
    worst = std::max(worst, amount + static_cast<double>(width_of(sync)));
  }
  nominal_bound_ = {syncs.front().ticks, syncs.back().ticks, worst};
  knots_ = {{base.ticks, middle_of(base), ns_per_tick}};
  mean_ns_per_tick_ = ns_per_tick;
  error_ = half_width_of(base);
  rate_error_ = kAssumedDrift;
  return true;
}

/// Adds the knots from the first sync up to, but without, the last.
void ClockFit::fit_between(std::span<const ClockSync> syncs, int splits_left) {
  const ClockSync& first = syncs.front();
  const ClockSync& last = syncs.back();
  const double ns_per_tick =
      static_cast<double>(middle_of(last) - middle_of(first)) / distance(first.ticks, last.ticks);
  size_t worst = 0;
  double worst_miss = 0;
  for (size_t i = 1; i + 1 < syncs.size(); ++i) {
    const double amount =
        miss(syncs[i], first, distance(first.ticks, syncs[i].ticks) * ns_per_tick);
    if (amount > worst_miss) std::tie(worst, worst_miss) = std::pair(i, amount);
  }

  // The ends are that uncertain themselves, so a smaller miss is no sign of a bend.
  const double slack = std::max(half_width_of(first), half_width_of(last));
  if (worst_miss > slack + mean_ns_per_tick_ && splits_left > 0) {
    fit_between(syncs.first(worst + 1), splits_left - 1);
    fit_between(syncs.subspan(worst), splits_left - 1);
    return;
  }
  knots_.push_back({first.ticks, middle_of(first), ns_per_tick});
  error_ = std::max(error_, slack + worst_miss);
  // Where the line bends, it may also bend outside the syncs.
  rate_error_ = std::max(rate_error_, std::abs(ns_per_tick / mean_ns_per_tick_ - 1));
}

void ClockFit::unwrap_syncs(std::vector<ClockSync>& syncs, double ns_per_tick) const {
  if (mask_ == UINT64_MAX) return;
  for (size_t i = 1; i < syncs.size(); ++i) {
    const auto elapsed = static_cast<double>(middle_of(syncs[i]) - middle_of(syncs[i - 1]));
    syncs[i].ticks = nearest_reading(syncs[i].ticks, syncs[i - 1].ticks,
                                     ns_per_tick == 0 ? 0 : elapsed / ns_per_tick);
  }
}

Ticks ClockFit::nearest_reading(Ticks ticks, Ticks base, double ticks_after_base) const {
  const uint64_t expected =
      static_cast<uint64_t>(base) +
      static_cast<uint64_t>(static_cast<int64_t>(std::clamp(ticks_after_base, -0x1p62, 0x1p62)));
  const uint64_t ahead = (static_cast<uint64_t>(ticks) - expected) & mask_;
  return Ticks{expected + ahead - (ahead > mask_ / 2 ? mask_ + 1 : 0)};
}

Ticks ClockFit::unwrap(Ticks ticks, Timestamp near) const {
  if (mask_ == UINT64_MAX) return ticks;
  const Knot& knot = *std::prev(
      std::upper_bound(knots_.begin() + 1, knots_.end(), near,
                       [](Timestamp time, const Knot& other) { return time < other.time; }));
  return nearest_reading(ticks, knot.ticks,
                         static_cast<double>(near - knot.time) / knot.ns_per_tick);
}

Ticks ClockFit::unwrap_before(Ticks ticks, Ticks later) const {
  return Ticks{static_cast<uint64_t>(later) -
               ((static_cast<uint64_t>(later) - static_cast<uint64_t>(ticks)) & mask_)};
}

std::optional<Duration> ClockFit::error_at(Ticks ticks) const {
  if (rate_error_ < 0) return std::nullopt;
  const double outside =
      std::max({0.0, distance(ticks, knots_.front().ticks), distance(knots_.back().ticks, ticks)});
  double error = error_ + mean_ns_per_tick_ * outside * rate_error_;
  if (nominal_bound_ && distance(nominal_bound_->first, ticks) >= 0 &&
      distance(ticks, nominal_bound_->last) >= 0) {
    error = std::min(error, nominal_bound_->error);
  }
  error += mean_ns_per_tick_ + 2;
  return static_cast<Duration>(std::min(error, static_cast<double>(kMaxDuration)));
}

}  // namespace weft
