#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "trace/query/buckets.h"
#include "trace/trace.h"

namespace weft::explain {

class Index;

double value_of(const Counter& sample);

/// Finds the counters that trace/machine_facts.h names.
class MachineCounters {
 public:
  explicit MachineCounters(const Trace& trace);

  /// Those of a category whose names end in `what`.
  std::vector<TrackId> tracks(std::string_view category, std::string_view what) const;
  std::span<const Id<Counter>> samples(TrackId track) const { return samples_[track.index()]; }
  /// The highest value of such a counter for each CPU; 0 where there is none.
  std::vector<double> highest_by_cpu(std::string_view category, std::string_view what,
                                     size_t cpu_count) const;

 private:
  const Trace& trace_;
  Buckets<Id<Counter>> samples_;  // by track
};

}  // namespace weft::explain
