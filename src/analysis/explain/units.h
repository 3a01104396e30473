// What gets explained: the recorded frames, or the slices or wake-ups that stand in for them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

struct Unit;
using UnitId = Id<Unit>;
using TurnId = Id<struct Turn>;

struct Unit {
  StringId stream;
  int64_t number = 0;
  /// When it was due, and for how long from then it lasted.
  Timestamp ts;
  Duration dur = 0;
  Duration late_start = 0;
  /// How long before `ts` its host began it, while the device was still busy with earlier steps.
  Duration head_start = 0;
  MaybeInt deadline;
  FrameStatus status{};
  FrameId frame;  // none for a slice
  ThreadId begin_thread;
  TrackId end_track;
  /// The task with which it ends, if that outlasts its work on the host.
  TaskId last_task;
  UnitId previous;  // of its stream
  // The first of a batch waits for the others, so like is compared with like.
  UnitId first_of_batch;
  uint32_t place_in_batch = 0;
  TaskId batch_task;  // the first that it shares
  /// Its thread only looked for work, and found none. Such frames are compared with each other.
  bool is_poll = false;

  Timestamp begin() const { return ts + late_start; }
  Timestamp end() const { return ts + dur; }
  bool is_complete() const { return status == FrameStatus::kOk || status == FrameStatus::kMissed; }
};

/// For this long, a thread worked for a unit.
struct Turn {
  Timestamp ts;
  Duration dur = 0;
  ThreadId thread;  // none for a unit that is a slice of an engine
  UnitId unit;
  uint32_t stage = 0;

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &Turn::ts, kBeginColumn}, Field{"dur", &Turn::dur, kLengthColumn},
                      Field{"utid", &Turn::thread}, Field{"unit", &Turn::unit},
                      Field{"stage", &Turn::stage}};
  }
};

/// What a unit's frame or turn does not say of it. Defaults take no memory.
struct UnitLinks {
  UnitId previous;      // of a frame, or of a slice that has a stream of its own
  StringId stream;      // of a slice, where each rank has one
  TrackId other_track;  // of a slice that is not on a thread's own
  UnitId first_of_batch;
  uint32_t place_in_batch = 0;
  TaskId batch_task;
  Duration late_start = 0;
  Duration head_start = 0;
  TaskId last_task;
  bool is_poll = false;
  bool is_open = false;  // a wake-up after which the thread never slept again

  static constexpr auto fields() {
    return std::tuple{Field{"previous", &UnitLinks::previous},
                      Field{"stream", &UnitLinks::stream},
                      Field{"other_track", &UnitLinks::other_track},
                      Field{"first_of_batch", &UnitLinks::first_of_batch},
                      Field{"place_in_batch", &UnitLinks::place_in_batch},
                      Field{"batch_task", &UnitLinks::batch_task},
                      Field{"late_start", &UnitLinks::late_start},
                      Field{"head_start", &UnitLinks::head_start},
                      Field{"last_task", &UnitLinks::last_task},
                      Field{"is_poll", &UnitLinks::is_poll},
                      Field{"is_open", &UnitLinks::is_open}};
  }
};

/// The units in order of time. There may be as many as there are slices, so none is stored: each is
/// put together from the frame at its position, or else from the turn there.
struct UnitList {
  const Trace& trace;
  const Table<Turn>& turns;
  std::vector<TrackId> thread_tracks;
  Table<UnitLinks> links;
  /// The slices that are units, once those have several turns each.
  Table<Turn> spans;
  /// In place of the recorded ones.
  std::optional<MaybeInt> deadline;
  /// Of the units, if they are made from slices. Streams of wake-ups are numbered, and have titles.
  StringId slice_name;
  /// Theirs, by position. While it is empty, they are numbered from 0.
  std::vector<int64_t> numbers;

  size_t size() const { return links.size(); }
  bool empty() const { return links.empty(); }
  Unit front() const { return (*this)[0]; }
  TrackId track_of(ThreadId thread) const {
    return thread ? thread_tracks[thread.index()] : TrackId();
  }

  [[gnu::always_inline]] Unit operator[](size_t position) const {
    const UnitLinks own = links[Id<UnitLinks>(position)];
    Unit unit{.late_start = own.late_start,
              .head_start = own.head_start,
              .last_task = own.last_task,
              .first_of_batch = own.first_of_batch,
              .place_in_batch = own.place_in_batch,
              .batch_task = own.batch_task,
              .is_poll = own.is_poll};
    if (slice_name) {
      const Turn turn = (spans.empty() ? turns : spans)[TurnId(position)];
      unit.stream = own.stream ? own.stream : slice_name;
      unit.number = numbers.empty() ? static_cast<int64_t>(position) : numbers[position];
      unit.ts = turn.ts;
      unit.dur = turn.dur;
      unit.status = own.is_open ? FrameStatus::kIncomplete : FrameStatus::kOk;
      unit.begin_thread = turn.thread;
      unit.end_track = own.other_track ? own.other_track : track_of(turn.thread);
      unit.previous = own.stream || position == 0 ? own.previous : UnitId(position - 1);
    } else {
      const Frame frame = trace.frames[FrameId(position)];
      const bool is_open = !frame.dur && frame.status != FrameStatus::kDropped;
      unit.stream = frame.stream;
      unit.number = frame.number;
      unit.ts = frame.ts;
      unit.dur = frame.dur.value_or(0);
      unit.deadline = frame.deadline_ns;
      unit.status = is_open ? FrameStatus::kIncomplete : frame.status;
      unit.frame = FrameId(position);
      unit.begin_thread = frame.begin_utid;
      unit.end_track = track_of(frame.end_utid);
      unit.previous = own.previous;
    }
    if (own.last_task) unit.dur = *trace.tasks[own.last_task].finish_ts - unit.ts;
    unit.ts += own.head_start - own.late_start;
    unit.dur -= own.head_start - own.late_start;
    if (deadline) unit.deadline = *deadline;
    return unit;
  }
};

enum class UnitSource : uint8_t {
  kNone,  // nothing repeats, so there is no unit, or the whole run is one
  kFrames,
  kNamedSlice,
  kChosenSlice,
  kChosenRound,  // from one slice to the last before its next instance
  kWakeUps       // of threads that wake regularly
};

struct Units {
  explicit Units(const Trace& trace);
  Units(const Units&) = delete;
  Units& operator=(const Units&) = delete;

  [[gnu::always_inline]] Unit operator[](UnitId id) const { return all[id.index()]; }
  /// What to call a stream.
  std::string_view name_of(StringId stream) const {
    const auto title = titles.find(stream);
    return title == titles.end() ? all.trace.strings[stream] : title->second;
  }
  Duration margin_of(StringId stream) const {
    const auto margin = margins.find(stream);
    return margin == margins.end() ? 0 : margin->second;
  }
  /// Forgets the units that were guessed from slices.
  void clear();
  // See kWorksInStepsKey.
  bool has_step_processes() const { return !step_processes.empty(); }
  bool works_in_steps(ThreadId thread) const {
    return thread && step_processes.contains(all.trace.threads[thread].upid);
  }

  UnitSource source{};
  Table<Turn> turns;
  UnitList all;
  /// The units of each stream, in order of their first ones.
  std::vector<std::vector<UnitId>> streams;
  /// Of the streams whose names are no text of the trace.
  std::map<StringId, std::string> titles;
  std::set<ProcessId> step_processes;
  Buckets<UnitId> of_task;
  /// Of the streams whose frames are due at regular times.
  std::map<StringId, Duration> periods;
  /// Of the streams of wake-ups. With no deadline, a smaller excess is only jitter.
  std::map<StringId, Duration> margins;
  /// The threads that wake regularly, but were not taken as streams.
  std::vector<ThreadId> other_regular_threads;
  /// How many frames cross threads with no frame scope.
  size_t unscoped = 0;
};

/// For how long a slice's thread slept. Empty where the trace cannot tell.
using TimeIdle = std::function<Duration(const Slice&)>;

// One of these three fills `units`.
void take_frames(Units& units);
/// Each outermost slice of that name, or whose name matches that glob. Throws if there is none.
void take_slices(const std::string& pattern, Units& units);
/// The rounds of the program's loop, or with no true one, the whole run. There may be nothing.
void take_repeats(const TimeIdle& time_idle, Units& units);

// What the files that make units share.
/// Adds a unit that is as long as the slice. They must come in order of time.
TurnId add_unit(const Slice& slice, Units& units);
/// Makes them one stream.
void name_units(StringId name, UnitSource source, Units& units);
void take_instances(std::span<const StringId> names, UnitSource source, Units& units);
void take_slices_in_window(std::span<const StringId> names, Units& units);
void take_repeats_in_window(const TimeIdle& time_idle, Units& units);
/// Gives the slices of a process that works in steps the turns of its other threads.
void add_passes(Units& units);
/// Where several processes work in steps, gives the slices of each a stream of their own.
void split_by_rank(Units& units);
/// A step that does not wait for its tasks lasts from when the device comes to it until they
/// finish.
void end_steps_with_tasks(Units& units);

/// Makes turns of the slices that flows lead to from a unit's work, or that lead to its end.
void add_flow_turns(const Trace& trace, std::vector<Turn>& turns);

/// After that, gives each task to the frames that it names and to the units in whose turns it was
/// made, finds the batches, and ends steps with their tasks. `turns` are by thread.
void link_units(const Timeline<Turn>& turns, Units& units);

}  // namespace weft::explain
