// What gets explained: the recorded frames, or the instances of a slice that stand in for them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/explain/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

struct Unit;
using UnitId = Id<Unit>;
using TurnId = Id<struct Turn>;

struct Unit {
  StringId stream;
  int64_t number = 0;
  Timestamp ts;
  Duration dur = 0;
  MaybeInt deadline;
  FrameStatus status{};
  FrameId frame;  // none for a slice
  ThreadId begin_thread;
  TrackId end_track;
  UnitId previous;  // of its stream
  // The first of a batch waits for the others, so like is compared with like.
  UnitId first_of_batch;
  uint32_t place_in_batch = 0;
  TaskId batch_task;  // the first that it shares

  Timestamp end() const { return ts + dur; }
  bool is_complete() const { return status == FrameStatus::kOk || status == FrameStatus::kMissed; }
};

/// For this long, a thread worked for a unit.
struct Turn {
  Timestamp ts;
  Duration dur = 0;
  ThreadId thread;
  UnitId unit;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Turn::ts, kBeginColumn}, Field{"dur", &Turn::dur, kLengthColumn},
                      Field{"utid", &Turn::thread}, Field{"unit", &Turn::unit}};
  }
};

enum class UnitSource : uint8_t {
  kNone,
  kFrames,
  kNamedSlice,
  kChosenSlice,
  kChosenRound  // from one slice to the last before its next instance
};

struct Units {
  UnitSource source{};
  /// In order of time.
  std::vector<Unit> all;
  Table<Turn> turns;
  Buckets<UnitId> of_task;
  /// How many frames cross threads with no frame scope.
  size_t unscoped = 0;

  const Unit& operator[](UnitId id) const { return all[id.index()]; }
};

Units recorded_frames(const Trace& trace);

/// Each outermost slice of that name. Throws if there is none.
Units units_per_slice(const Trace& trace, const std::string& name);

/// Whatever repeats and takes the most time, unless it is nearly all idle. There may be nothing.
Units repeating_units(const Trace& trace, const Timeline<Slice>& slices,
                      const std::function<Duration(const Slice&)>& time_idle);

/// The track of each thread.
std::vector<TrackId> thread_tracks(const Trace& trace);

/// For the above: puts `turns` in order, and gives each task to the units that `links` name, and to
/// those in whose turns it was made.
void finish_units(const Trace& trace, std::vector<Turn> turns, const Table<TaskFrame>& links,
                  Units& units);

}  // namespace weft::explain
