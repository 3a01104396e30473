#include "analysis/explain/units.h"

#include <map>
#include <utility>

#include "trace/steps.h"

namespace weft::explain {
namespace {

/// The thread that ends a frame with no scopes is taken to have worked for it since it ended the
/// one before.
void add_implied_turns(const Trace& trace, std::vector<Turn>& turns, Units& units) {
  std::vector<bool> has_turn(units.all.size());
  for (const Turn& turn : turns) has_turn[turn.unit.index()] = true;

  std::vector<Timestamp> free_since(trace.threads.size(), kMinTimestamp);
  for (const FrameId id : trace.frames.ids()) {
    const Unit unit = units.all[id.index()];
    const ThreadId thread = trace.frames[id].end_utid;
    if (!thread || !unit.is_complete()) continue;
    const Timestamp from = std::max(unit.ts, free_since[thread.index()]);
    free_since[thread.index()] = std::max(from, unit.end());
    if (has_turn[id.index()] || from >= unit.end()) continue;
    turns.push_back({from, unit.end() - from, thread, UnitId(id.index())});
    if (unit.begin_thread != thread) ++units.unscoped;
  }
}

/// The slices that are units, of the processes that work in steps.
class StepsByProcess {
 public:
  explicit StepsByProcess(const Units& units) : units_(units) {
    if (!units.has_step_processes() || units.source == UnitSource::kFrames) return;
    const Trace& trace = units.all.trace;
    const Table<Turn>& spans = units.all.spans.empty() ? units.turns : units.all.spans;
    for (const ThreadId thread : spans.column<&Turn::thread>()) leaders_.insert(thread);
    steps_ = Timeline(spans, trace.processes.size(), [&](const Turn& span) -> size_t {
      return units.works_in_steps(span.thread) ? trace.threads[span.thread].upid.index() : SIZE_MAX;
    });
  }

  /// A thread with no steps of its own serves its process's, if only one is under way.
  UnitId served_by(ThreadId thread, Timestamp ts) const {
    if (steps_.empty() || !thread || leaders_.contains(thread)) return {};
    const size_t process = units_.all.trace.threads[thread].upid.index();
    const TurnId step = steps_.at(process, ts + 1).id;
    const bool is_alone =
        step && !steps_.at(process, ts + 1, [&](TurnId id) { return id != step; }).id;
    return is_alone ? UnitId(step.index()) : UnitId();
  }

 private:
  const Units& units_;
  std::set<ThreadId> leaders_;
  Timeline<Turn> steps_;
};

/// In order. A task belongs to all the frames in whose scopes it was made.
std::vector<std::pair<TaskId, UnitId>> find_owners(const Timeline<Turn>& turns,
                                                   const Units& units) {
  const Trace& trace = units.all.trace;
  std::vector<std::pair<TaskId, UnitId>> owners;
  for (const TaskFrame link : trace.task_frames.rows()) {
    if (link.frame_id && units.source == UnitSource::kFrames)
      owners.emplace_back(link.task_id, link.frame_id.index());
  }
  const size_t stated = owners.size();
  const bool are_slices = units.source != UnitSource::kFrames;
  const StepsByProcess steps(units);
  for (const TaskId id : trace.tasks.ids()) {
    const Task task = trace.tasks[id];
    // A frame's tasks are stated where they have no more than a submit.
    const bool by_submit = !task.create_ts && are_slices;
    const MaybeTime made = by_submit ? task.submit_ts : task.create_ts;
    const ThreadId thread = by_submit ? task.submit_utid : task.create_utid;
    if (!made) continue;
    const UnitId known = task.frame_id && stated != 0 ? UnitId(task.frame_id.index()) : UnitId();
    const size_t found = owners.size();
    turns.at(thread.index(), *made + 1, [&](TurnId turn) {
      if (units.turns[turn].unit != known) owners.emplace_back(id, units.turns[turn].unit);
      return false;
    });
    if (owners.size() > found) continue;
    if (const UnitId step = steps.served_by(thread, *made)) owners.emplace_back(id, step);
  }
  if (!std::ranges::is_sorted(owners)) std::ranges::sort(owners);
  owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
  return owners;
}

void place_in_batch(std::span<const UnitId> batch, Units& units) {
  for (uint32_t place = 1; place < batch.size(); ++place) {
    const Unit unit = units[batch[place]];
    const Unit before = units[batch[place - 1]];
    if (unit.first_of_batch || unit.stream != before.stream) continue;
    const Id<UnitLinks> links(batch[place].index());
    units.all.links.at<&UnitLinks::first_of_batch>(links) =
        before.first_of_batch ? before.first_of_batch : batch[place - 1];
    units.all.links.at<&UnitLinks::place_in_batch>(links) = before.place_in_batch + 1;
  }
}

/// A batch is a task in several frames, or a thread in several frames' scopes at once.
void find_batches(const Timeline<Turn>& turns, Units& units) {
  for (size_t task = 0; task < units.of_task.keys(); ++task) {
    const std::span<const UnitId> batch = units.of_task[task];
    if (batch.size() < 2) continue;
    place_in_batch(batch, units);
    for (const UnitId unit : batch) {
      TaskId& first = units.all.links.at<&UnitLinks::batch_task>(Id<UnitLinks>(unit.index()));
      if (!first) first = TaskId(task);
    }
  }
  std::vector<std::vector<TurnId>> open_turns(units.all.trace.threads.size());
  for (const TurnId id : units.turns.ids()) {
    const Turn turn = units.turns[id];
    if (!turn.thread) continue;
    std::vector<TurnId>& open = open_turns[turn.thread.index()];
    while (!open.empty() && turns.end_of(open.back()) <= turn.ts) open.pop_back();
    const TurnId outer = open.empty() ? TurnId() : open.back();
    open.push_back(id);
    if (outer && units.turns[outer].unit < turn.unit) {
      const UnitId pair[] = {units.turns[outer].unit, turn.unit};
      place_in_batch(pair, units);
    }
  }
}

}  // namespace

Units::Units(const Trace& trace) : all{trace, turns, std::vector<TrackId>(trace.threads.size())} {
  for (const TrackId id : trace.tracks.ids()) {
    const Track track = trace.tracks[id];
    if (track.kind == TrackKind::kThread && track.utid) all.thread_tracks[track.utid.index()] = id;
  }
  for (const Metadata fact : trace.metadata.rows()) {
    if (fact.upid && trace.strings[fact.name] == kWorksInStepsKey) step_processes.insert(fact.upid);
  }
}

void Units::clear() {
  source = {};
  turns = {};
  all.links = {};
  all.spans = {};
  all.slice_name = {};
  all.numbers.clear();
  streams.clear();
  titles.clear();
}

void take_frames(Units& units) {
  const Trace& trace = units.all.trace;
  units.source = UnitSource::kFrames;
  std::map<StringId, size_t> positions;
  for (const FrameId id : trace.frames.ids()) {
    const auto [position, is_new] =
        positions.try_emplace(trace.frames[id].stream, positions.size());
    if (is_new) units.streams.emplace_back();
    std::vector<UnitId>& stream = units.streams[position->second];
    units.all.links.add({.previous = is_new ? UnitId() : stream.back()});
    stream.emplace_back(id.index());
  }

  std::vector<Turn> turns;
  turns.reserve(trace.frame_scopes.size());
  for (const FrameScope scope : trace.frame_scopes.rows()) {
    const ThreadId thread = trace.tracks[scope.track_id].utid;
    if (thread && scope.frame_id) {
      turns.push_back({scope.ts, scope.dur, thread, UnitId(scope.frame_id.index())});
    }
  }
  add_flow_turns(trace, turns);
  add_implied_turns(trace, turns, units);
  const auto order = [](const Turn& turn) { return std::pair(turn.ts, -turn.dur); };
  if (!std::ranges::is_sorted(turns, {}, order)) std::ranges::stable_sort(turns, {}, order);
  for (const Turn& turn : turns) units.turns.add(turn);
}

void link_units(const Timeline<Turn>& turns, Units& units) {
  const auto owners = find_owners(turns, units);
  units.of_task = Buckets<UnitId>(units.all.trace.tasks.size(), [&](auto add) {
    for (const auto& [task, unit] : owners) add(task.index(), unit);
  });
  if (units.has_step_processes() && units.source != UnitSource::kFrames) split_by_rank(units);
  find_batches(turns, units);
  end_steps_with_tasks(units);
}

}  // namespace weft::explain
