#include "analysis/explain/units.h"

#include <map>
#include <utility>

namespace weft::explain {
namespace {

/// The thread that ends a frame with no scopes is taken to have worked for it since it ended the
/// one before.
void add_implied_turns(const Trace& trace, std::vector<Turn>& turns, Units& units) {
  std::vector<bool> has_turn(units.all.size());
  for (const Turn& turn : turns) has_turn[turn.unit.index()] = true;

  std::vector<Timestamp> free_since(trace.threads.size(), kDawn);
  for (const FrameId id : trace.frames.ids()) {
    const Unit& unit = units.all[id.index()];
    const ThreadId thread = trace.frames[id].end_utid;
    if (!thread || !unit.is_complete()) continue;
    const Timestamp from = std::max(unit.ts, free_since[thread.index()]);
    free_since[thread.index()] = std::max(from, unit.end());
    if (has_turn[id.index()] || from >= unit.end()) continue;
    turns.push_back({from, unit.end() - from, thread, UnitId(id.index())});
    if (unit.begin_thread != thread) ++units.unscoped;
  }
}

/// In order. A task belongs to all the frames in whose scopes it was made.
std::vector<std::pair<TaskId, UnitId>> find_owners(const Trace& trace,
                                                   const Table<TaskFrame>& links,
                                                   const Timeline<Turn>& turns,
                                                   const Units& units) {
  std::vector<std::pair<TaskId, UnitId>> owners;
  for (const TaskFrame link : links.rows()) {
    if (link.frame_id) owners.emplace_back(link.task_id, link.frame_id.index());
  }
  const size_t stated = owners.size();
  for (const TaskId id : trace.tasks.ids()) {
    const Task task = trace.tasks[id];
    if (!task.create_ts) continue;
    const UnitId known = task.frame_id && stated != 0 ? UnitId(task.frame_id.index()) : UnitId();
    turns.at(task.create_utid.index(), *task.create_ts + 1, [&](TurnId turn) {
      if (units.turns[turn].unit != known) owners.emplace_back(id, units.turns[turn].unit);
      return false;
    });
  }
  if (!std::ranges::is_sorted(owners)) std::ranges::sort(owners);
  owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
  return owners;
}

void place_in_batch(std::span<const UnitId> batch, Units& units) {
  for (uint32_t place = 1; place < batch.size(); ++place) {
    Unit& unit = units.all[batch[place].index()];
    const Unit& before = units[batch[place - 1]];
    if (unit.first_of_batch || unit.stream != before.stream) continue;
    unit.first_of_batch = before.first_of_batch ? before.first_of_batch : batch[place - 1];
    unit.place_in_batch = before.place_in_batch + 1;
  }
}

/// A batch is a task in several frames, or a thread in several frames' scopes at once.
void find_batches(const Timeline<Turn>& turns, Units& units) {
  for (size_t task = 0; task < units.of_task.keys(); ++task) {
    const std::span<const UnitId> batch = units.of_task[task];
    if (batch.size() < 2) continue;
    place_in_batch(batch, units);
    for (const UnitId unit : batch) {
      if (!units[unit].batch_task) units.all[unit.index()].batch_task = TaskId(task);
    }
  }
  for (const TurnId id : units.turns.ids()) {
    const Turn turn = units.turns[id];
    const TurnId outer =
        turns.at(turn.thread.index(), turn.ts + 1, [&](TurnId other) { return other < id; }).id;
    if (outer && units.turns[outer].unit < turn.unit) {
      const UnitId pair[] = {units.turns[outer].unit, turn.unit};
      place_in_batch(pair, units);
    }
  }
}

}  // namespace

std::vector<TrackId> thread_tracks(const Trace& trace) {
  std::vector<TrackId> tracks(trace.threads.size());
  for (const TrackId id : trace.tracks.ids()) {
    const Track track = trace.tracks[id];
    if (track.kind == TrackKind::kThread && track.utid) tracks[track.utid.index()] = id;
  }
  return tracks;
}

void finish_units(const Trace& trace, std::vector<Turn> turns, const Table<TaskFrame>& links,
                  Units& units) {
  const auto order = [](const Turn& turn) { return std::pair(turn.ts, -turn.dur); };
  if (!std::ranges::is_sorted(turns, {}, order)) std::ranges::stable_sort(turns, {}, order);
  for (const Turn& turn : turns) units.turns.add(turn);

  const Timeline by_thread(units.turns, trace.threads.size(),
                           [](const Turn& turn) { return turn.thread.index(); });
  const auto owners = find_owners(trace, links, by_thread, units);
  units.of_task = Buckets<UnitId>(trace.tasks.size(), [&](auto add) {
    for (const auto& [task, unit] : owners) add(task.index(), unit);
  });
  find_batches(by_thread, units);

  std::map<StringId, UnitId> latest;
  for (size_t i = 0; i < units.all.size(); ++i) {
    units.all[i].previous = std::exchange(latest[units.all[i].stream], UnitId(i));
  }
}

Units recorded_frames(const Trace& trace) {
  Units units{.source = trace.frames.empty() ? UnitSource::kNone : UnitSource::kFrames};
  const std::vector<TrackId> tracks = thread_tracks(trace);
  units.all.reserve(trace.frames.size());
  for (const FrameId id : trace.frames.ids()) {
    const Frame frame = trace.frames[id];
    units.all.push_back({.stream = frame.stream,
                         .number = frame.number,
                         .ts = frame.ts,
                         .dur = frame.dur.value_or(0),
                         .deadline = frame.deadline_ns,
                         .status = frame.dur || frame.status == FrameStatus::kDropped
                                       ? frame.status
                                       : FrameStatus::kIncomplete,
                         .frame = id,
                         .begin_thread = frame.begin_utid,
                         .end_track = frame.end_utid ? tracks[frame.end_utid.index()] : TrackId()});
  }

  std::vector<Turn> turns;
  for (const FrameScope scope : trace.frame_scopes.rows()) {
    const ThreadId thread = trace.tracks[scope.track_id].utid;
    if (thread && scope.frame_id) {
      turns.push_back({scope.ts, scope.dur, thread, UnitId(scope.frame_id.index())});
    }
  }
  add_implied_turns(trace, turns, units);
  finish_units(trace, std::move(turns), trace.task_frames, units);
  return units;
}

}  // namespace weft::explain
