// Walks the paths of many frames at once, and sums each by piece.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "analysis/explain/functions/profile.h"
#include "analysis/explain/graph/graph.h"
#include "analysis/explain/path/trail.h"
#include "analysis/explain/pieces.h"

namespace weft::explain {

struct PathSums {
  std::vector<Tally::Entry> entries;
  /// The `step` of each is the position of an entry.
  std::vector<Lead> leads;
  /// In order of their entries.
  std::vector<Sighting> sightings;
  /// The threads and engines on which it meets the frame's own work.
  std::vector<TrackId> own_tracks;
  Duration queued = 0;
  /// With the waits for a CPU that other frames hold.
  Duration congested = 0;
  bool has_lost = false;

  std::span<const Sighting> sightings_of(size_t entry) const {
    return std::ranges::equal_range(sightings, entry, {}, &Sighting::entry);
  }
};

class Walkers;

/// For one thread at a time. The waiters that its steps name live as long as it does.
class alignas(64) Walker {
 public:
  Walker(const Index& index, Walkers& team);

  /// The whole path, or with a lane in `until`, the path to that moment.
  std::shared_ptr<const PathSums> sum_path(UnitId unit, Moment until = {});
  /// All that the unit itself had to do. It holds until the next walk.
  const Tally& sum_own_work(UnitId unit);
  /// Calls `visit` with a batch of steps at a time, the latest first.
  void walk(UnitId unit, const std::function<void(std::span<const Step>)>& visit,
            Moment until = {});

 private:
  Walkers& team_;
  std::deque<Waiter> waiters_;
  Trail trail_;
  Tally tally_;
};

class Walkers {
 public:
  explicit Walkers(const Index& index);

  Walker& first() { return walkers_.front(); }
  /// Calls `work(walker, number)` for each number below `count`, on all cores.
  void for_each(size_t count, const std::function<void(Walker&, size_t)>& work);

  const Index& index;
  const Graph graph;

 private:
  friend class Walker;

  std::deque<Walker> walkers_;
  /// A frame is asked about several times. These took long to walk, and take little room.
  std::map<UnitId, std::shared_ptr<const PathSums>> long_paths_;
  std::mutex long_paths_lock_;
  std::atomic<bool> has_long_paths_ = false;
};

}  // namespace weft::explain
