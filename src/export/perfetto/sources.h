// A source turns one table into events. To export more, add a file with a function like these.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "export/merge.h"
#include "export/perfetto/layout.h"
#include "export/perfetto/timeline.h"
#include "trace/diagnosis.h"
#include "trace/trace.h"

namespace weft::perfetto {

/// An event's place in the file. Of two that begin together, the longer is the outer, and so the
/// earlier. After that, the source that was added first goes first.
struct Position {
  static constexpr Duration kBeforeAll = std::numeric_limits<Duration>::max();

  Timestamp ts;
  Duration dur = 0;

  std::strong_ordering operator<=>(const Position& other) const {
    return std::tie(ts, other.dur) <=> std::tie(other.ts, dur);
  }
  bool operator==(const Position&) const = default;
};

constexpr std::string_view kFramesGroup = "Frames";

/// What the sources share.
struct Scene {
  const Trace& trace;
  const Diagnosis& diagnosis;
  Timeline& timeline;
  Layout& layout;
  Merge<Position> events;
  std::vector<std::function<void(size_t)>> drawers;  // for each series of events

  struct TaskOnEngine {
    TaskId task;
    TrackId engine;
    bool operator==(const TaskOnEngine&) const = default;
  };
  /// Where a task last ran on an engine, so that its operators and stalls go under that run.
  HashMap<TaskOnEngine, LaneId> run_lanes;

  LaneId lane_of_run(TaskId task, TrackId engine) const {
    const auto found = task ? run_lanes.find({task, engine}) : run_lanes.end();
    return found == run_lanes.end() ? LaneId() : found->second;
  }

  /// Events 0 to `size - 1`, in order of time.
  void add_source(size_t size, std::function<Position(size_t)> position,
                  std::function<void(size_t)> draw) {
    events.add(size, std::move(position));
    drawers.push_back(std::move(draw));
  }

  /// Has `draw(id, row)` called for each row of `table`, when its time comes.
  template <typename Row, typename Draw>
  void add_source(const Table<Row>& table, Draw draw) {
    const auto position = [&table](size_t index) {
      const Row row = table[Id<Row>(index)];
      return Position{begin_of(row), length_of(row).value_or(0)};
    };
    add_source(table.size(), position, [&table, draw = std::move(draw)](size_t index) mutable {
      draw(Id<Row>(index), table[Id<Row>(index)]);
    });
  }
};

/// The recording as a whole, and its losses.
void add_recording(Scene& scene);
/// Frames, and the scopes in which threads work for them.
void add_frames(Scene& scene);
/// The critical paths of slow frames.
void add_critical_paths(Scene& scene);
/// Runs, stages, dependencies, task scopes and stalls.
void add_tasks(Scene& scene);
/// Slices with their flows, instants and counters.
void add_slices(Scene& scene);
/// The waits that have a stack.
void add_blocked_stacks(Scene& scene);
/// Logs, and any other table that none of these draws.
void add_plain_tables(Scene& scene);

}  // namespace weft::perfetto
