// Tells the program's share of a change from the machine's. Two runs are one sample each of the
// machine, so no spread within them bounds how it differs between them; other operators do.
// Changes here are natural logarithms of new over old.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/diff/diff.h"
#include "analysis/diff/series.h"

namespace weft::diff {

/// An operator or what holds some, as both runs timed it.
struct Timing {
  Series series;       // of logarithms
  Moments moments;     // of an operator
  double percent = 0;  // the percentile that stands for each block
  double slack = 0;    // a change that its size alone makes meaningless
  double weight = 0;   // its share of the old run's time
  bool asleep = false;
  bool on_engine = false;
};

struct OwnChange {
  Estimate change;
  Basis basis{};
};

class Machine {
 public:
  /// `gauge` is the change in the gaps between events, and `errors` the half-width of an interval.
  Machine(std::vector<Timing> operators, std::optional<double> gauge, double errors);

  const OwnChange& of_operator(size_t index) const { return own_[index]; }
  /// For a frame or a stage. The machine may also have added up to `extra`, as waits for a CPU.
  OwnChange of_whole(const Timing& whole, double extra) const;
  std::optional<double> common_change() const;

 private:
  struct Range;
  struct Peer;

  void allow_for_scatter();
  OwnChange attribute(size_t index) const;
  std::vector<Peer> peers_of(size_t index) const;
  Range range_by_twins(const Timing& timing, std::span<const Peer> peers) const;
  Range range_by_peers(const Timing& timing, std::span<const Peer> peers) const;
  void allow_for_contention(const Timing& timing, std::span<const Peer> peers, Range& range) const;
  double flicker_at(double percent) const;
  OwnChange subtract(const Timing& timing, Range range) const;
  double most_that_it_could_add(const Timing& timing) const;
  bool gauge_moved_with(double change) const;

  std::vector<Timing> operators_;
  std::optional<double> gauge_;
  double errors_;
  std::vector<size_t> witnesses_;
  std::vector<OwnChange> own_;
  // The least and the most that the machine did to a sizeable operator, and the weighted mean.
  double least_ = 0;
  double most_ = 0;
  double mean_ = 0;
  Series total_;
};

}  // namespace weft::diff
