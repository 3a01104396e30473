#include "report/detail.h"

#include <deque>

#include "trace/query/watched.h"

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

Detail::Detail(const Model& model, std::span<const Interval> wanted) {
  const Trace& trace = model.trace;
  const Budget& budget = model.budget;
  size_t events = 0;
  for_each_drawn_table(trace, [&](size_t size, auto) { events += size; });
  if (events <= budget.detailed_events()) return;

  // Slices that stand in for frames are drawn twice.
  const explain::Units& units = model.explanation.index().units;
  const size_t stand_ins = units.source == explain::UnitSource::kFrames ? 0 : units.all.size();
  const size_t per_cell = (events + stand_ins) / kMostCells + 1;
  const auto add_edges = [&](size_t size, auto time_at) {
    for (size_t index = 0; index < size; index += per_cell) edges_.push_back(time_at(index));
  };
  for_each_drawn_table(trace, add_edges);
  add_edges(stand_ins, [&](size_t index) { return units.all[index].ts; });
  std::ranges::sort(edges_);

  // Events at one time share a cell, and leave those before it empty; they count together.
  is_full_.assign(edges_.size() + 1, false);
  std::deque<size_t> frontier;
  size_t room = budget.detailed_events() / per_cell;
  const auto take = [&](size_t cell) {
    if (cell >= is_full_.size() || is_full_[cell] || room == 0) return;
    const size_t cost = cell == 0 || (cell < edges_.size() && edges_[cell] == edges_[cell - 1])
                            ? 0
                            : std::ranges::equal_range(edges_, edges_[cell - 1]).size();
    if (cost > room) return;
    room -= cost;
    is_full_[cell] = true;
    frontier.push_back(cell);
  };
  const auto cell_of = [&](Timestamp ts) -> size_t {
    return std::ranges::upper_bound(edges_, ts) - edges_.begin();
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
}

std::vector<Interval> Detail::intervals(const Trace& trace) const {
  const Stretches stretches(*this, 1);
  std::vector<Interval> intervals;
  for (const auto& [time, is_full] : stretches.all()) {
    const Interval part = time.clipped_to(bounds_of(trace));
    if (is_full && part.length() > 0) intervals.push_back(part);
  }
  return intervals;
}

Stretches::Stretches(const Detail& detail, size_t count) {
  const std::vector<Timestamp>& edges = detail.edges_;
  size_t last_part = 0;
  for (size_t cell = 0; cell <= edges.size(); ++cell) {
    const Interval time{cell == 0 ? Timestamp(INT64_MIN) : edges[cell - 1],
                        cell == edges.size() ? Timestamp(INT64_MAX) : edges[cell]};
    if (time.from == time.to) continue;
    const bool is_full = detail.is_full_[cell];
    const size_t part = cell * count / (edges.size() + 1);
    if (all_.empty() || is_full != all_.back().is_full || (!is_full && part != last_part))
      all_.push_back({time, is_full});
    all_.back().time.to = time.to;
    last_part = part;
  }
  last_ = all_.begin();
}

}  // namespace weft::report
