#include "analysis/explain/graph/edge_table.h"

#include "analysis/explain/graph/graph.h"

namespace weft::explain {

EdgeTable list_edges(const Trace& trace, const Options& options) {
  const Index index(trace, options);
  EdgeTable table;
  const auto text = [&](auto value) { return table.strings.intern(name_of(value)); };
  Graph(index).for_each_edge([&](const Edge& edge, Duration slack) {
    const auto& [from, to] = std::pair(edge.from, edge.to);
    table.edges.add({from.ts, from.lane.thread, from.lane.task, to.ts, to.lane.thread, to.lane.task,
                     edge.unit ? index.units[edge.unit].frame : FrameId(), text(kind_of(edge.rule)),
                     text(edge.rule), text(evidence_of(edge.rule)), slack,
                     from.lane ? index.error_between(from.lane, to.lane) : 0});
  });
  return table;
}

}  // namespace weft::explain
