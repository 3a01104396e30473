#include "import/tiovx/membership.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weft::tiovx {
namespace {

/// What is known of a graph before any node is given to it.
struct Profile {
  size_t whole_frames = 0;
  double mean_dur = 0;
  size_t listed_nodes = 0;
};

/// How a node's runs lie in a graph's frames.
struct Fit {
  size_t graph = 0;
  size_t frames_with_run = 0;
  /// Runs outside frames, second runs in a frame, and frames without a run.
  size_t misses = 0;
};

Profile profile_of(const Graph& graph, const Names& names) {
  Profile profile;
  for (const auto& [number, slot] : graph.slots) {
    for (const Span& frame : slot.frames) {
      if (!frame.is_whole()) continue;
      profile.mean_dur += (static_cast<double>(frame.dur()) - profile.mean_dur) /
                          static_cast<double>(++profile.whole_frames);
    }
  }
  profile.listed_nodes = std::ranges::count_if(
      names, [&](const auto& entry) { return entry.second.listed_graph == graph.id; });
  return profile;
}

Fit measure_fit(std::span<const Span> runs, const Graph& graph, const Profile& profile) {
  Fit fit{.misses = profile.whole_frames};
  std::map<uint32_t, const Span*> last_frames;  // by slot
  for (const Span& run : runs) {
    const Span* frame = graph.frame_before(run);
    if (frame == nullptr) continue;
    if (frame->holds(run) && std::exchange(last_frames[run.slot], frame) != frame) {
      ++fit.frames_with_run;
      if (frame->is_whole()) --fit.misses;
    } else if (frame->first_stretch == run.first_stretch) {  // or its frame's start may be lost
      ++fit.misses;
    }
  }
  return fit;
}

/// Those that no other beats.
std::vector<Fit> best_fits(std::span<const Span> runs, std::span<const Graph> graphs,
                           std::span<const Profile> profiles) {
  std::vector<Fit> fits(profiles.size());
  size_t most_frames = 1;
  for (size_t i = 0; i < fits.size(); ++i) {
    fits[i] = measure_fit(runs, graphs[i], profiles[i]);
    fits[i].graph = i;
    most_frames = std::max(most_frames, fits[i].frames_with_run);
  }
  std::erase_if(fits, [&](const Fit& fit) { return 2 * fit.frames_with_run < most_frames; });
  if (fits.empty()) return fits;
  const size_t fewest_misses = std::ranges::min(fits, {}, &Fit::misses).misses;
  std::erase_if(fits, [&](const Fit& fit) { return fit.misses > fewest_misses; });
  return fits;
}

}  // namespace

std::map<uint64_t, Membership> find_memberships(const SpansById& nodes,
                                                std::span<const Graph> graphs, const Names& names) {
  std::vector<Profile> profiles(std::min(graphs.size(), kMostGraphs));
  for (size_t i = 0; i < profiles.size(); ++i) profiles[i] = profile_of(graphs[i], names);

  std::map<uint64_t, Membership> memberships;
  for (const auto& [node, runs] : nodes) {
    const std::vector<Fit> fits = best_fits(runs, graphs, profiles);
    if (fits.empty()) continue;
    const auto name = names.find({Class::kNode, node});
    const auto is_listed_with = [&](const Fit& fit) {
      return name != names.end() && name->second.listed_graph == graphs[fit.graph].id;
    };
    // Of two graphs that are built alike, the second has no named nodes.
    const Fit chosen = std::ranges::min(fits, {}, [&](const Fit& fit) {
      const Profile& profile = profiles[fit.graph];
      return std::tuple(!is_listed_with(fit), profile.listed_nodes, profile.mean_dur);
    });
    memberships[node] = {chosen.graph, fits.size() > 1 && !is_listed_with(chosen)};
  }
  return memberships;
}

}  // namespace weft::tiovx
