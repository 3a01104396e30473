#include "analysis/diff/series.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "analysis/percentile.h"

namespace weft::diff {
namespace {

/// The length of the round in which the sizes repeat; 1 if they do not.
size_t round_of(std::span<const double> samples) {
  constexpr size_t kLongestRound = 128;
  constexpr size_t kEnoughToTell = 2048;
  // Sizes that differ by less than a tenth might as well be one.
  constexpr double kLeastMismatch = 0.1;
  const size_t longest = std::min(kLongestRound, samples.size() / kBlocks);
  if (longest < 2) return 1;
  std::vector<double> logs;
  for (const double sample : samples.last(std::min(samples.size(), kEnoughToTell))) {
    logs.push_back(std::log1p(sample));
  }
  // It gives up once it is sure to be over `enough`.
  const auto mismatch_at = [&](size_t lag, double enough) {
    const auto count = static_cast<double>(logs.size() - lag);
    double sum = 0;
    for (size_t at = lag; at < logs.size() && sum <= enough * count; ++at)
      sum += std::abs(logs[at] - logs[at - lag]);
    return sum / count;
  };
  size_t round = 1;
  double best = mismatch_at(1, INFINITY);
  if (best < kLeastMismatch) return 1;
  for (size_t lag = 2; lag <= longest; ++lag) {
    if (const double mismatch = mismatch_at(lag, best / 2); mismatch < best / 2) {
      best = mismatch;
      round = lag;
    }
  }
  return round;
}

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

constexpr size_t kMomentsInABlock = 17;

std::span<const double> after_warm_up(std::span<const double> samples) {
  return samples.subspan(std::min(samples.size() / 10, samples.size() - kBlocks));
}

Blocks percentiles_of(std::vector<float> moments, double percent) {
  Blocks blocks{};
  for (size_t block = 0; block < kBlocks; ++block) {
    blocks[block] =
        percentile(std::span(moments).subspan(block * kMomentsInABlock, kMomentsInABlock), percent);
  }
  return blocks;
}

Blocks median_differences(std::vector<float> left, const std::vector<float>& right) {
  std::ranges::transform(left, right, left.begin(), std::minus());
  return percentiles_of(std::move(left), 50);
}

template <typename Figure>
std::optional<Blocks> for_each_block(std::span<const double> samples, Figure figure_of) {
  if (samples.size() < kBlocks) return std::nullopt;
  samples = after_warm_up(samples);
  Blocks blocks{};
  for (size_t block = 0; block < kBlocks; ++block) {
    const size_t first = samples.size() * block / kBlocks;
    blocks[block] =
        figure_of(samples.subspan(first, samples.size() * (block + 1) / kBlocks - first));
  }
  return blocks;
}

}  // namespace

std::vector<double> samples_of(const Piece& piece, float Instance::* time) {
  std::vector<double> samples;
  FrameId frame;
  for (const Instance& instance : piece.instances) {
    if (instance.*time < 0) continue;
    if (!instance.frame || instance.frame != frame) samples.push_back(0);
    samples.back() += instance.*time;
    frame = instance.frame;
  }
  const size_t round = frame ? 1 : round_of(samples);
  if (round == 1) return samples;
  std::vector<double> means;
  for (size_t first = 0; first + round <= samples.size(); first += round) {
    means.push_back(mean_of(std::span(samples).subspan(first, round)));
  }
  return means;
}

std::optional<Blocks> blocks_of(std::span<const double> samples, double percent) {
  return for_each_block(samples, [&](std::span<const double> block) {
    std::vector<double> copy(block.begin(), block.end());
    return percentile(std::span(copy), percent);
  });
}

std::optional<Blocks> block_means_of(std::span<const double> samples) {
  return for_each_block(samples, mean_of);
}

double level_of(Blocks blocks) { return percentile(std::span<double>(blocks), 50); }

double wander_of(Blocks blocks) {
  // How many standard deviations lie between the second and the fifteenth of 16 normal values.
  constexpr double kDeviations = 2.57;
  static_assert(kBlocks == 16);
  std::ranges::sort(blocks);
  return (blocks[kBlocks - 2] - blocks[1]) / kDeviations;
}

Blocks logarithms_of(Blocks blocks) {
  for (double& value : blocks) value = std::log(std::max(value, 1.0));
  return blocks;
}

double Series::wander() const {
  return std::hypot(wander_of(before), wander_of(after)) / std::sqrt(2.0);
}

// Even blocks resemble their neighbours, so each run counts for far fewer than it has.
double Series::error() const { return wander() * std::sqrt(2 / 2.5); }
double Series::error_of_difference() const { return wander() * std::sqrt(2 / 6.0); }

Series Series::operator-(const Series& other) const {
  Series difference = *this;
  for (size_t block = 0; block < kBlocks; ++block) {
    difference.before[block] -= other.before[block];
    difference.after[block] -= other.after[block];
  }
  return difference;
}

Series Moments::operator-(const Moments& other) const {
  return {median_differences(before, other.before), median_differences(after, other.after)};
}

Series Moments::at(double percent) const {
  return {percentiles_of(before, percent), percentiles_of(after, percent)};
}

std::vector<float> moments_of(std::span<const double> samples) {
  samples = after_warm_up(samples);
  std::vector<float> moments(kBlocks * kMomentsInABlock);
  for (size_t moment = 0; moment < moments.size(); ++moment) {
    const double sample = samples[moment * samples.size() / moments.size()];
    moments[moment] = static_cast<float>(std::log(std::max(sample, 1.0)));
  }
  return moments;
}

double errors_for(size_t comparisons) {
  // Bonferroni's rule, with exp(-z²/2) as a bound on the normal tails.
  return std::sqrt(2 * std::log(20 * static_cast<double>(std::max<size_t>(comparisons, 1))));
}

}  // namespace weft::diff
