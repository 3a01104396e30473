#include "report/detail.h"

#include <deque>

namespace weft::report {
namespace {

constexpr size_t kMostCells = 1 << 17;

/// Calls `visit(size, time_at)` for each table that the timeline draws.
void for_each_drawn_table(const Trace& trace, auto visit) {
  const auto by_ts = [&]<typename Row>(const Table<Row>& table) {
    visit(table.size(), [&](size_t index) { return table[Id<Row>(index)].ts; });
  };
  std::apply([&](const auto&... tables) { (by_ts(tables), ...); },
             std::tie(trace.slices, trace.instants, trace.counters, trace.logs, trace.sched,
                      trace.thread_states, trace.interrupts, trace.kernel_events, trace.frames,
                      trace.frame_scopes, trace.task_runs, trace.stalls));
  visit(trace.tasks.size(), [&](size_t index) {
    return life_of(trace.tasks[TaskId(index)]).first.value_or(trace.start);
  });
}

}  // namespace

Detail::Detail(const Trace& trace, std::span<const Interval> wanted, size_t most_events) {
  size_t events = 0;
  for_each_drawn_table(trace, [&](size_t size, auto) { events += size; });
  if (events <= most_events) return;

  const size_t per_cell = events / kMostCells + 1;
  for_each_drawn_table(trace, [&](size_t size, auto time_at) {
    for (size_t index = 0; index < size; index += per_cell) edges_.push_back(time_at(index));
  });
  std::ranges::sort(edges_);

  // Events at one time share a cell, and leave those before it empty; they count together.
  std::vector<bool> is_full(edges_.size() + 1);
  std::deque<size_t> frontier;
  size_t room = most_events / per_cell;
  const auto take = [&](size_t cell) {
    if (cell >= is_full.size() || is_full[cell] || room == 0) return;
    const size_t cost = cell == 0 || (cell < edges_.size() && edges_[cell] == edges_[cell - 1])
                            ? 0
                            : std::ranges::equal_range(edges_, edges_[cell - 1]).size();
    if (cost > room) return;
    room -= cost;
    is_full[cell] = true;
    frontier.push_back(cell);
  };
  for (const Interval& interval : wanted) {
    const size_t last = cell_of(interval.to);
    for (size_t cell = cell_of(interval.from); cell <= last && room != 0; ++cell) take(cell);
  }
  if (frontier.empty()) take(0);
  for (; !frontier.empty(); frontier.pop_front()) {
    take(frontier.front() - 1);
    take(frontier.front() + 1);
  }

  full_before_.push_back(0);
  for (const bool full : is_full) full_before_.push_back(full_before_.back() + (full ? 1 : 0));
}

/// Questions mostly come in order of time.
size_t Detail::cell_of(Timestamp ts) const {
  const bool is_same = (last_cell_ == 0 || edges_[last_cell_ - 1] <= ts) &&
                       (last_cell_ == edges_.size() || ts < edges_[last_cell_]);
  if (!is_same) last_cell_ = std::ranges::upper_bound(edges_, ts) - edges_.begin();
  return last_cell_;
}

bool Detail::touches(Timestamp ts, Timestamp end) const {
  if (is_whole()) return true;
  const size_t first = cell_of(ts);
  return full_before_[cell_of(end) + 1] != full_before_[first];
}

size_t Detail::stretch_of(Timestamp ts, size_t stretches) const {
  const size_t cell = cell_of(ts);
  return cell * stretches / full_before_.size() + full_before_[cell];
}

std::vector<Interval> Detail::intervals(const Trace& trace) const {
  std::vector<Interval> intervals;
  for (size_t cell = 0; cell + 1 < full_before_.size(); ++cell) {
    const Timestamp from = cell == 0 ? std::min(trace.start, edges_.front()) : edges_[cell - 1];
    const Timestamp to = cell == edges_.size() ? std::max(trace.end, edges_.back()) : edges_[cell];
    if (full_before_[cell + 1] == full_before_[cell] || from == to) continue;
    if (intervals.empty() || intervals.back().to != from) intervals.push_back({from, to});
    intervals.back().to = to;
  }
  return intervals;
}

}  // namespace weft::report
