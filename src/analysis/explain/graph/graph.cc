#include "analysis/explain/graph/graph.h"

#include <array>

#include "analysis/explain/graph/passes.h"

namespace weft::explain {
namespace {

constexpr std::array kPasses = {link_hand_overs, link_wake_ups, link_runs,        link_polling,
                                link_task_waits, link_flows,    link_collectives, link_lock_waits};

/// An edge that rests on timing means nothing where the clocks may differ by the length of the
/// wait. The error between a host and its device is another matter: the path calls that much
/// `unknown`.
bool is_finer_than_clocks(const Index& index, const Edge& edge) {
  if (evidence_of(edge.rule) == Evidence::kRecorded || !edge.from.lane ||
      static_cast<bool>(edge.from.lane.task) != static_cast<bool>(edge.to.lane.task)) {
    return false;
  }
  // Beyond a thread of another trace, the path would read its slices at the wrong time.
  const Duration error = index.error_between(edge.from.lane, edge.to.lane);
  const Duration wait = edge.to.ts - std::max(edge.since, index.trace.start);
  return edge.to.lane.thread ? error > kWakeReaction && !is_negligible(error, wait) : error > wait;
}

void tidy_up(const Index& index, Edges& edges) {
  // The task was in a collective all the same, so that time must not pass for its own work.
  for (Edge& edge : edges) {
    if (edge.rule == Rule::kCollective && is_finer_than_clocks(index, edge)) edge.from.lane = {};
  }
  std::erase_if(edges, [&](const Edge& edge) { return is_finer_than_clocks(index, edge); });
  for (Edge& edge : edges) {
    edge.from.ts = std::min(edge.from.ts, edge.to.ts);
    edge.since = std::min(edge.since, edge.to.ts);
  }
}

Buckets<Edge> sort_into(size_t keys, std::span<const Edges> found, auto key_of) {
  Buckets<Edge> buckets(keys, [&](auto add) {
    for (const Edges& edges : found) {
      for (const Edge& edge : edges) add(key_of(edge), edge);
    }
  });
  buckets.sort_each(
      [](const Edge& edge) { return std::tuple(edge.to.ts, edge.to.lane, edge.from.ts); });
  return buckets;
}

}  // namespace

Graph::Graph(const Index& index) {
  if (index.units.all.empty()) return;
  std::array<Edges, kPasses.size()> found;
  index.for_each_job(kPasses.size(), [&](size_t pass) {
    kPasses[pass](index, found[pass]);
    tidy_up(index, found[pass]);
  });
  index.for_each_job(3, [&](size_t job) {
    if (job == 0) {
      into_threads_ = sort_into(index.trace.threads.size(), found, [](const Edge& edge) {
        return (edge.unit ? ThreadId() : edge.to.lane.thread).index();
      });
    } else if (job == 1) {
      into_tasks_ = sort_into(index.trace.tasks.size(), found,
                              [](const Edge& edge) { return edge.to.lane.task.index(); });
    } else {
      hand_overs_ = sort_into(index.units.all.size(), found,
                              [](const Edge& edge) { return edge.unit.index(); });
    }
  });
}

void Graph::for_each_edge(const std::function<void(const Edge&, Duration)>& visit) const {
  for (const Buckets<Edge>* buckets : {&into_threads_, &into_tasks_, &hand_overs_}) {
    for (size_t key = 0; key < buckets->keys(); ++key) {
      const Edge* last = nullptr;
      for (const Edge& edge : std::views::reverse((*buckets)[key])) {
        if (last == nullptr || last->to.ts != edge.to.ts || last->to.lane != edge.to.lane)
          last = &edge;
        visit(edge, std::max(last->from.ts, edge.since) - edge.from.ts);
      }
    }
  }
}

}  // namespace weft::explain
