#include "analysis/explain/replay/waits.h"

#include "analysis/explain/graph/passes.h"

namespace weft::explain::replay {
namespace {

void find_runs(Waits& waits) {
  const Index& index = waits.index;
  const Trace& trace = index.trace;
  const auto starts = trace.task_runs.column<&TaskRun::ts>();
  for (size_t i = std::ranges::lower_bound(starts, waits.window.from) - starts.begin();
       i < starts.size() && starts[i] <= waits.window.to; ++i) {
    if (const TaskRun run = trace.task_runs[Id<TaskRun>(i)]; run.task_id) waits.runs.push_back(run);
  }
  std::set<TaskId> without_runs;
  for (const UnitId unit : waits.units()) {
    for (const Work& work : index.work_of(unit)) {
      if (work.task && index.task_runs.all(work.task.index()).empty())
        without_runs.insert(work.task);
    }
  }
  for (const TaskId id : without_runs) {
    const Task task = trace.tasks[id];
    const Timestamp start = std::min(task.start_ts.value_or(kMaxTimestamp), *task.finish_ts);
    waits.runs.push_back({.task_id = id, .ts = start, .dur = *task.finish_ts - start});
  }
  std::ranges::stable_sort(waits.runs, {}, &TaskRun::ts);
}

class GraphWaits {
 public:
  explicit GraphWaits(Waits& waits) : waits_(waits), index_(waits.index) {
    for (const TaskRun& run : waits.runs)
      run_ends_.push_back({{.task = run.task_id}, run.ts + run.dur});
    std::ranges::stable_sort(run_ends_, {}, &Moment::ts);
  }

  void enrol(ThreadId thread) {
    if (thread && waits_.of_thread.try_emplace(thread).second) unread_.push_back(thread);
  }

  void read_all() {
    while (!unread_.empty()) {
      const ThreadId thread = unread_.back();
      unread_.pop_back();
      const auto edges = edges_until(waits_.graph.into({thread}), waits_.window.to);
      for (const Edge& edge : edges.subspan(edges_until(edges, waits_.window.from - 1).size()))
        read(edge);
    }
  }

 private:
  void read(const Edge& edge) {
    const ThreadId thread = edge.to.lane.thread;
    Wait wait{edge.to.ts, edge.to.ts, Wait::Kind::kNeed, Source{edge.from}};
    if (edge.was_awaited()) wait.since = edge.since;
    if (kind_of(edge.rule) == EdgeKind::kWakeUp) {
      // So short a wait is for a queue's own lock, and would be over whoever came first.
      if (edge.since > edge.to.ts - kShortestWait) return;
      wait.kind = Wait::Kind::kSleep;
      if (const std::optional<Moment> run_end = find_reported_run(edge)) wait.source = {*run_end};
    } else if (edge.was_awaited()) {
      // From its wake-up on, the thread needs only a CPU.
      waits_.for_each_sleep(thread, edge.from.ts - 1, edge.to.ts,
                            [&](const ThreadState& row) { wait.until = row.ts + row.dur; });
    }
    enrol(wait.source->moment.lane.thread);
    waits_.add(thread, wait);
  }

  /// A thread that plays or drives a device only brings the news of a run's end.
  std::optional<Moment> find_reported_run(const Edge& edge) const {
    const ThreadId waker = edge.from.lane.thread;
    const auto next = std::ranges::upper_bound(run_ends_, edge.to.ts, {}, &Moment::ts);
    if (next == run_ends_.begin() || !index_.turns.all(waker.index()).empty() ||
        waits_.begin_threads.contains(waker)) {
      return std::nullopt;
    }
    const Moment end = *std::prev(next);
    const bool is_news = index_.is_in_pipeline(waker) || edge.to.ts - end.ts <= kPromptReaction;
    return is_news && end.ts > edge.since ? std::optional(end) : std::nullopt;
  }

  Waits& waits_;
  const Index& index_;
  std::vector<Moment> run_ends_;
  std::vector<ThreadId> unread_;
};

}  // namespace

Waits::Waits(const Index& index, const Graph& graph, Script& script)
    : index(index), graph(graph), script(script), window(script.window) {
  find_runs(*this);
  for (const auto pass : {add_graph_waits, add_clock_waits, add_back_pressure, add_locks,
                          add_pickups, add_joins, drop_chance_waits}) {
    pass(*this);
    sort();
  }
}

std::span<Wait> Waits::ending_between(ThreadId thread, Timestamp from, Timestamp to) {
  const auto found = of_thread.find(thread);
  if (found == of_thread.end() || from > to) return {};
  return {std::ranges::lower_bound(found->second, from, {}, &Wait::until),
          std::ranges::upper_bound(found->second, to, {}, &Wait::until)};
}

void Waits::add(ThreadId thread, const Wait& wait) {
  if (!thread || wait.until < window.from || wait.until > window.to) return;
  added_.emplace_back(thread, wait).second.since = std::clamp(wait.since, window.from, wait.until);
}

void Waits::sort() {
  for (const auto& [thread, wait] : added_) of_thread[thread].push_back(wait);
  added_.clear();
  for (auto& [thread, list] : of_thread) {
    if (!std::ranges::is_sorted(list, {}, &Wait::until))
      std::ranges::stable_sort(list, {}, &Wait::until);
  }
}

std::optional<ThreadState> Waits::sleep_before(ThreadId thread, Timestamp ts) const {
  Duration worked = 0;
  for (const Id<ThreadState> id : std::views::reverse(index.states.before(thread.index(), ts)) |
                                      std::views::take(kNearestWork)) {
    const ThreadState row = index.trace.thread_states[id];
    const RunState state = index.state_of(row);
    if (state == RunState::kRunning) worked += std::min(row.dur, ts - row.ts);
    if (worked > kPromptReaction) break;
    if (state == RunState::kAsleep && row.dur >= kShortestWait && row.ts + row.dur <= ts)
      return row;
  }
  return std::nullopt;
}

bool Waits::is_begun_elsewhere(UnitId id) const {
  const Unit unit = index.units[id];
  if (!unit.frame) return false;
  if (!unit.begin_thread) return true;
  const size_t thread = unit.begin_thread.index();
  const Id<ThreadState> state = index.states.at(thread, begin_of(unit) + 1).id;
  if (state && index.trace.thread_states[state].ts < begin_of(unit) &&
      index.state_of(index.trace.thread_states[state]) != RunState::kRunning) {
    return true;
  }
  const TurnId turn = index.turns.at(thread, begin_of(unit) + 1).id;
  return turn && index.is_ahead(index.units.turns[turn].unit, id) &&
         index.units.periods.contains(unit.stream);
}

void add_graph_waits(Waits& waits) {
  const Index& index = waits.index;
  GraphWaits reader(waits);
  for (const UnitId id : waits.units()) {
    const Unit unit = index.units[id];
    if (unit.begin_thread) waits.begin_threads.insert(unit.begin_thread);
    reader.enrol(unit.begin_thread);
    if (unit.end_track) reader.enrol(index.trace.tracks[unit.end_track].utid);
    for (const Work& work : index.work_of(id)) reader.enrol(end_of(index, work).lane.thread);
    for (const Edge& edge : waits.graph.hand_overs(id)) reader.enrol(edge.from.lane.thread);
  }
  for (const TaskRun& run : waits.runs)
    reader.enrol(submit_of(index.trace.tasks[run.task_id], run.ts).lane.thread);
  reader.read_all();
}

void drop_chance_waits(Waits& waits) {
  if (!waits.script.paced.empty()) return;
  const auto is_for_frames = [&](ThreadId thread) {
    return waits.index.is_in_pipeline(thread) || waits.begin_threads.contains(thread);
  };
  std::map<ThreadId, size_t> given;
  std::map<ThreadId, size_t> requests;
  for (const auto& [thread, list] : waits.of_thread) {
    for (const Wait& wait : list) {
      if (is_for_frames(thread)) ++given[wait.waker()];
      if (is_for_frames(wait.waker())) ++requests[thread];
    }
  }
  for (auto& [thread, list] : waits.of_thread) {
    std::erase_if(list, [&](const Wait& wait) {
      const ThreadId waker = wait.waker();
      return waker && !is_for_frames(waker) && 2 * given[waker] < waits.units().size() &&
             (2 * requests[waker] < given[waker] || waits.timekeepers.contains(waker));
    });
  }
}

}  // namespace weft::explain::replay
