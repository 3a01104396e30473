#include "tiovx/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <set>

namespace weft::test {
namespace {

class Simulator {
 public:
  Simulator(const std::vector<SimulatedGraph>& graphs, const Plant& plant, uint32_t seed)
      : graphs_(graphs), plant_(plant), random_(seed) {}

  Simulation run() && {
    for (const SimulatedGraph& graph : graphs_) {
      enable(graph);
      for (size_t frame = 0; frame < std::min(graph.frames, graph.ids.size()); ++frame) {
        schedule({&graph, frame}, 0);
      }
    }
    while (!agenda_.empty()) {
      const auto next = agenda_.extract(agenda_.begin());
      next.mapped()(next.key());
    }
    std::ranges::stable_sort(result_.records, {}, &LogRecord::us);
    return std::move(result_);
  }

 private:
  struct Frame {
    const SimulatedGraph* graph;
    size_t number;

    auto operator<=>(const Frame&) const = default;
    uint32_t slot() const { return static_cast<uint32_t>(number % graph->ids.size()); }
    Subject subject() const { return {kGraph, graph->ids[slot()]}; }
  };

  void list(const Subject& subject) {
    if (subject.type != kUnused && listed_.insert(subject.name).second) {
      result_.table.push_back(subject);
    }
  }

  void enable(const SimulatedGraph& graph) {
    for (const SimulatedNode& node : graph.nodes) list(node.kernel_event);
    for (const SimulatedNode& node : graph.nodes) list(node.subject);
    list({kGraph, graph.ids.front(), graph.name});
    for (const SimulatedNode& node : graph.nodes) list(node.target);
  }

  uint64_t latency() { return 10 + random_() % 40; }

  void log(const Subject& subject, uint64_t start, uint64_t end, uint32_t slot = 0) {
    result_.records.push_back(starts(subject, start, slot));
    result_.records.push_back(ends(subject, end, slot));
  }

  void schedule(Frame frame, uint64_t slot_free) {
    const uint64_t due = frame.graph->first_us + frame.number * frame.graph->period_us;
    agenda_.emplace(std::max(due, slot_free), [this, frame](uint64_t now) {
      result_.records.push_back(starts(frame.subject(), now, frame.slot()));
      for (size_t node = 0; node < frame.graph->nodes.size(); ++node) {
        if (frame.graph->nodes[node].inputs.empty()) send(frame, node, now);
      }
    });
  }

  void send(Frame frame, size_t node, uint64_t now) {
    agenda_.emplace(now + latency(),
                    [=, this](uint64_t arrival) { execute(frame, node, arrival); });
  }

  /// A node takes frames in order, and needs a buffer.
  bool can_run(Frame frame, size_t position) {
    const SimulatedGraph& graph = *frame.graph;
    const auto has_done = [&](size_t node, size_t frames_ago) {
      return frame.number < frames_ago || done_[{&graph, frame.number - frames_ago}].contains(node);
    };
    for (size_t reader = position + 1; reader < graph.nodes.size(); ++reader) {
      if (std::ranges::count(graph.nodes[reader].inputs, position) != 0 &&
          !has_done(reader, graph.buffers))
        return false;
    }
    return frame.number == next_frames_[graph.nodes[position].subject.id];
  }

  void unblock(uint64_t now) {
    std::erase_if(blocked_, [&](const auto& run) {
      if (!can_run(run.first, run.second)) return false;
      send(run.first, run.second, now);
      return true;
    });
  }

  void execute(Frame frame, size_t position, uint64_t arrival) {
    const SimulatedNode& node = frame.graph->nodes[position];
    const bool is_planted =
        frame.graph == graphs_.data() && frame.number == plant_.frame && position == plant_.node;
    uint64_t& free_at = targets_free_at_[node.target.id];
    const uint64_t taken = std::max(arrival, free_at + 2);
    if (!can_run(frame, position)) {
      free_at = taken + latency();
      log(node.target, taken, free_at);
      blocked_.emplace_back(frame, position);
      return;
    }
    ++next_frames_[node.subject.id];
    const uint64_t start = taken + 2 + random_() % 5;
    const uint64_t end =
        start + node.us + random_() % (node.us / 20 + 1) + (is_planted ? plant_.extra_us : 0);
    // The worker wakes the next nodes before it logs its own end.
    free_at = end + latency();

    log(node.target, taken, free_at);
    log(node.subject, start, end, frame.slot());
    if (node.kernel_event.type != kUnused) log(node.kernel_event, start + 20, end - 20);
    result_.runs.push_back(fmt::format("{},{},{},{},{},{}", frame.graph->name, frame.number,
                                       node.subject.name, node.target.name, start, end));
    agenda_.emplace(end, [=, this](uint64_t now) { finish(frame, position, now); });
  }

  void finish(Frame frame, size_t position, uint64_t now) {
    const std::vector<SimulatedNode>& nodes = frame.graph->nodes;
    std::set<size_t>& done = done_[frame];
    done.insert(position);
    for (size_t next = position + 1; next < nodes.size(); ++next) {
      const std::vector<size_t>& inputs = nodes[next].inputs;
      if (std::ranges::count(inputs, position) != 0 &&
          std::ranges::all_of(inputs, [&](size_t input) { return done.contains(input); })) {
        send(frame, next, now);
      }
    }
    unblock(now);
    if (done.size() < nodes.size()) return;
    const uint64_t end = now + latency();
    result_.records.push_back(ends(frame.subject(), end, frame.slot()));
    frame.number += frame.graph->ids.size();
    if (frame.number < frame.graph->frames) schedule(frame, end + 1);
  }

  const std::vector<SimulatedGraph>& graphs_;
  Plant plant_;
  std::mt19937 random_;
  std::multimap<uint64_t, std::function<void(uint64_t)>> agenda_;
  std::map<uint64_t, uint64_t> targets_free_at_;
  std::map<Frame, std::set<size_t>> done_;
  std::map<uint64_t, size_t> next_frames_;  // by node
  std::vector<std::pair<Frame, size_t>> blocked_;
  std::set<std::string> listed_;
  Simulation result_;
};

SimulatedNode random_node(const SimulatedGraph& graph, std::mt19937& random) {
  const size_t position = graph.nodes.size();
  const uint64_t address = 0xffff80000000 + (graph.ids.front() << 16) + position * 0x5a0;
  const uint64_t core = random() % 6;
  SimulatedNode node{.subject = {kNode, address, fmt::format("{}_node{}", graph.name, position)},
                     .target = {kTarget, core << 8, fmt::format("DSP-{}", core)},
                     .us = 500 + random() % 8000};
  if (position > 0) node.inputs.push_back(random() % 3 == 0 ? random() % position : position - 1);
  if (const size_t other = random() % 8; other < position && other != node.inputs.front()) {
    node.inputs.push_back(other);
  }
  if (random() % 3 == 0) {
    node.kernel_event = {kKernel, address + random() % 2, node.subject.name + "_HWA"};
  }
  return node;
}

}  // namespace

Simulation simulate(const std::vector<SimulatedGraph>& graphs, const Plant& plant, uint32_t seed) {
  return Simulator(graphs, plant, seed).run();
}

std::vector<SimulatedGraph> random_graphs(uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<SimulatedGraph> graphs(1 + random() % 2);
  std::map<uint64_t, uint64_t> loads;  // by target
  uint64_t period = 0;
  uint64_t id = 40;
  for (SimulatedGraph& graph : graphs) {
    graph.name = &graph == graphs.data() ? "front" : "rear";
    graph.ids.resize(1 + random() % 6);
    for (uint64_t& slot : graph.ids) slot = id += 1 + random() % 3;
    uint64_t work = 0;
    for (size_t count = 2 + random() % 7; graph.nodes.size() < count;) {
      const SimulatedNode& node = graph.nodes.emplace_back(random_node(graph, random));
      work += node.us;
      period = std::max(period, loads[node.target.id] += node.us);
    }
    period = std::max(period, work / graph.ids.size());
  }
  const bool is_in_step = random() % 2 == 0;
  for (SimulatedGraph& graph : graphs) {
    graph.first_us = 60'000'000 + random() % 2000;
    graph.period_us = period * 3 / 2 + (is_in_step ? 0 : random() % period);
    graph.frames = 60;
    graph.buffers = 2 + random() % 4;
  }
  return graphs;
}

}  // namespace weft::test
