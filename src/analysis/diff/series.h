// A run as a few blocks of time. Neighbouring frames share the machine's state, so a block, and
// not a frame, is the unit of evidence.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "analysis/diff/observations.h"

namespace weft::diff {

constexpr size_t kBlocks = 16;
/// One figure for each block, in order of time.
using Blocks = std::array<double, kBlocks>;

/// One value for each frame: the sum of its instances. Outside frames, one for each instance; or,
/// where their sizes repeat as a network's layers do, the mean of each round.
std::vector<double> samples_of(const Piece& piece, float Instance::* time);

/// That percentile of each block, after the warm-up. None with fewer samples than blocks.
std::optional<Blocks> blocks_of(std::span<const double> samples, double percent);
/// The same, with the mean of each block.
std::optional<Blocks> block_means_of(std::span<const double> samples);

/// The median.
double level_of(Blocks blocks);
/// A standard deviation that ignores the highest and the lowest block.
double wander_of(Blocks blocks);
Blocks logarithms_of(Blocks blocks);

/// The same figure in two runs.
struct Series {
  Blocks before{};
  Blocks after{};

  double shift() const { return level_of(after) - level_of(before); }
  double wander() const;
  /// The standard error of `shift`, as far as the runs themselves show it.
  double error() const;
  /// The same for a difference of two series, from which the machine's slow moves have dropped out.
  double error_of_difference() const;
  Series logarithms() const { return {logarithms_of(before), logarithms_of(after)}; }
  /// Block by block.
  Series operator-(const Series& other) const;
};

/// The logarithms of samples at even steps through both runs. Two operators that run in every
/// frame have theirs from the same frames.
struct Moments {
  std::vector<float> before;
  std::vector<float> after;

  /// The median difference in each block.
  Series operator-(const Moments& other) const;
  /// That percentile of each block.
  Series at(double percent) const;
};

/// There must be as many samples as blocks.
std::vector<float> moments_of(std::span<const double> samples);

/// How many standard errors keep all of that many intervals true at once, 19 times in 20.
double errors_for(size_t comparisons);

}  // namespace weft::diff
