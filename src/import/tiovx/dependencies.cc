#include "import/tiovx/dependencies.h"

#include <algorithm>
#include <tuple>

namespace weft::tiovx {
namespace {

/// What the frames so far have shown of the other nodes, as one node started.
struct Evidence {
  NodeSet seen_done;
  NodeSet seen_pending;
};

/// The log's order decides between runs that take no time.
void observe(std::vector<NodeRun> runs, std::vector<Evidence>& evidence) {
  const auto start_of = [](const NodeRun& run) { return std::tie(run.span->ts, run.span->record); };
  const auto end_of = [](const NodeRun& run) { return std::tie(run.span->end, run.span->record); };
  std::vector<NodeRun> ends = runs;
  std::erase_if(ends, [](const NodeRun& run) { return run.span->incomplete; });
  std::ranges::sort(runs, {}, start_of);
  std::ranges::sort(ends, {}, end_of);

  NodeSet done;
  NodeSet pending;
  for (const NodeRun& run : ends) pending.set(run.node);
  auto next = ends.begin();
  for (const NodeRun& run : runs) {
    for (; next != ends.end() && end_of(*next) < start_of(run); ++next) {
      done.set(next->node);
      pending.reset(next->node);
    }
    evidence[run.node].seen_done |= done;
    evidence[run.node].seen_pending |= pending;
  }
}

}  // namespace

std::vector<size_t> direct_inputs(size_t node, const Precedence& precedence) {
  NodeSet direct = precedence[node];
  for (size_t input = 0; input < precedence.size(); ++input) {
    if (precedence[node][input]) direct &= ~precedence[input];
  }
  std::vector<size_t> inputs;
  for (size_t input = 0; input < precedence.size(); ++input) {
    if (direct[input]) inputs.push_back(input);
  }
  return inputs;
}

Precedence find_precedence(std::span<const GraphRun> frames, size_t nodes) {
  std::vector<Evidence> evidence(nodes);
  for (const GraphRun& frame : frames) observe(frame.runs, evidence);
  Precedence precedence(nodes);
  for (size_t node = 0; node < nodes; ++node) {
    precedence[node] = evidence[node].seen_done & ~evidence[node].seen_pending;
    precedence[node].reset(node);
  }
  return precedence;
}

std::vector<TaskDep> infer_dependencies(std::span<const GraphRun> frames,
                                        const Precedence& precedence) {
  std::vector<std::vector<size_t>> inputs(precedence.size());
  for (size_t node = 0; node < inputs.size(); ++node)
    inputs[node] = direct_inputs(node, precedence);

  std::vector<TaskDep> dependencies;
  std::vector<const NodeRun*> runs_by_node(precedence.size());
  for (const auto& [ts, runs] : frames) {
    for (const NodeRun& run : runs) runs_by_node[run.node] = &run;
    for (const NodeRun& run : runs) {
      for (const size_t input : inputs[run.node]) {
        const NodeRun* earlier = runs_by_node[input];
        if (earlier != nullptr && earlier->span->end <= run.span->ts) {
          dependencies.push_back({run.task, earlier->task});
        }
      }
    }
    for (const NodeRun& run : runs) runs_by_node[run.node] = nullptr;
  }
  return dependencies;
}

}  // namespace weft::tiovx
