// Why frames were dropped, or never ended.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/explain/causes.h"

namespace weft::explain {

struct Stream;

/// Frames that one event had dropped, or kept from ending.
struct Drop {
  /// In order of time. The causes are those of the first.
  std::vector<UnitId> frames;
  /// The frame on whose path the causes lie: that one, or one that kept the pipeline full.
  UnitId witness;
  /// The greatest first. With no evidence there is one, which is unknown.
  std::vector<Cause> causes;
  /// Whether nothing took longer than usual, and the pipeline was full all the same.
  bool is_usual_work = false;
  /// Of a frame with no end: where it was last, and the slice there.
  Moment last_seen;
  SliceId last_slice;
};

/// Of each frame that has one, its first task that never finished.
using OpenTasks = std::map<UnitId, TaskId>;
OpenTasks find_open_tasks(const Index& index);

/// Explains the `wanted` ones of a stream's `members`, which are dropped or have no end. Both lists
/// and the result are in order of time.
std::vector<Drop> explain_drops(const Index& index, CauseFinder& finder, const OpenTasks& tasks,
                                const Stream& stream, std::span<const UnitId> members,
                                std::span<const UnitId> wanted);

}  // namespace weft::explain
