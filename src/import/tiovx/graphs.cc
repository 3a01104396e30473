#include "import/tiovx/graphs.h"

#include <algorithm>
#include <tuple>

namespace weft::tiovx {
namespace {

/// A graph takes its slots in turn, so between two frames on one it has one on each of the others.
size_t count_missed_turns(const PipelineSlot& slot, const PipelineSlot& other) {
  const auto begun_by = [&](const Span& frame) {
    return std::ranges::upper_bound(
        other.frames, std::tie(frame.ts, frame.record), {},
        [](const Span& span) { return std::tie(span.ts, span.record); });
  };
  size_t missed = 0;
  for (size_t i = 1; i < slot.frames.size(); ++i) {
    const Span& earlier = slot.frames[i - 1];
    const Span& later = slot.frames[i];
    if (earlier.first_stretch == later.first_stretch && begun_by(later) - begun_by(earlier) != 1) {
      ++missed;
    }
  }
  return missed;
}

/// Graphs that run in step all fit. Their ids tell them apart, as each graph's are made in a row.
struct Match {
  size_t missed_turns = 0;
  uint64_t id_distance = 0;
  size_t slot = 0;
  size_t graph = 0;

  auto operator<=>(const Match&) const = default;
};

/// Gives each graph at most one of the `slots` with that number. The rest begin new graphs.
void add_slots(uint32_t number, std::vector<PipelineSlot> slots, std::vector<Graph>& graphs) {
  std::vector<Match> matches;
  for (size_t graph = 0; graph < std::min(graphs.size(), kMostGraphs); ++graph) {
    const PipelineSlot& last = graphs[graph].slots.rbegin()->second;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      matches.push_back(
          {count_missed_turns(slots[slot], last), slots[slot].id - last.id, slot, graph});
    }
  }
  std::ranges::sort(matches);

  std::vector<bool> is_placed(slots.size());
  for (const Match& match : matches) {
    if (is_placed[match.slot] || graphs[match.graph].slots.contains(number)) continue;
    is_placed[match.slot] = true;
    graphs[match.graph].slots[number] = std::move(slots[match.slot]);
  }
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (is_placed[slot]) continue;
    Graph& graph = graphs.emplace_back(Graph{slots[slot].id});
    graph.slots[number] = std::move(slots[slot]);
  }
}

}  // namespace

const Span* Graph::frame_before(const Span& run) const {
  const auto slot = slots.find(run.slot);
  return slot == slots.end() ? nullptr : last_begun(slot->second.frames, run.ts);
}

const Span* Graph::frame_of(const Span& run) const {
  const Span* frame = frame_before(run);
  return frame != nullptr && frame->holds(run) ? frame : nullptr;
}

std::vector<Graph> find_graphs(const SpansById& graph_spans, const Names& names) {
  std::map<uint32_t, SpansById> by_slot;
  for (const auto& [id, frames] : graph_spans) {
    for (const Span& frame : frames) by_slot[frame.slot][id].push_back(frame);
  }
  // A short log may lack the slot that has the name.
  for (const auto& [key, name] : names) {
    if (key.type == Class::kGraph && !graph_spans.contains(key.id)) by_slot[0][key.id] = {};
  }

  std::vector<Graph> graphs;
  for (auto& [number, frames_by_id] : by_slot) {
    std::vector<PipelineSlot> slots;
    slots.reserve(frames_by_id.size());
    for (auto& [id, frames] : frames_by_id) slots.push_back({id, std::move(frames)});
    add_slots(number, std::move(slots), graphs);
  }
  return graphs;
}

}  // namespace weft::tiovx
