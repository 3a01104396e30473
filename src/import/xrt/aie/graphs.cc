#include "import/xrt/aie/graphs.h"

#include <algorithm>
#include <map>

#include "import/xrt/links.h"
#include "import/xrt/matching.h"

namespace weft::xrt::aie {
namespace {

/// A core's part in a run of a graph, or one kernel.
struct Share {
  TaskId task;
  SliceId first;
  SliceId last;
  const Round* round = nullptr;
};

class Graphs {
 public:
  Graphs(const HostCalls& calls, RunBuilder& run)
      : run_(run),
        launches_(calls.named({"xrt::graph::run", "xrtGraphRun"})),
        rounds_(find_rounds(run.builder, launches_,
                            calls.named({"xrt::graph::wait", "xrt::graph::end", "xrtGraphWait",
                                         "xrtGraphWaitDone", "xrtGraphEnd"}))) {}

  void add(const Core& core) {
    const StringId device = run_.builder[core.engine].device;
    std::vector<Share> shares;
    for (const SliceId kernel : core.kernels) {
      const Round* round = core.is_synchronised ? round_at(run_.begin_of(kernel)) : nullptr;
      if (round == nullptr || shares.empty() || shares.back().round != round) {
        const StringId name = round != nullptr ? run_.text("graph") : run_.builder[kernel].name;
        shares.push_back({run_.add_task(name, TaskKind::kCompute, device), kernel, kernel, round});
      }
      shares.back().last = kernel;
      run_.add_run(shares.back().task, kernel);
    }
    for (const Share& share : shares) {
      if (share.round == nullptr) continue;
      link_submit(share.round->launches.front(), share.task, share.first, run_);
      Share& latest = last_shares_.try_emplace(share.round, share).first->second;
      if (run_.end_of(share.last) > run_.end_of(latest.last)) latest = share;
    }
    for (const Stall& stall : core.stalls) add_stall(stall, shares);
  }

  void link_ends() {
    for (const auto& [round, share] : last_shares_) {
      if (round->last_wait) link_wait(round->last_wait, share.task, share.last, run_);
    }
    count_unlinked(launches_.size() - last_shares_.size(), run_);
  }

 private:
  /// While several graphs run, nothing says which tiles are whose.
  const Round* round_at(Timestamp ts) const {
    const auto later = std::ranges::upper_bound(
        rounds_, ts, {}, [&](const Round& round) { return run_.begin_of(round.launches.front()); });
    if (later == rounds_.begin()) return nullptr;
    const Round& round = *std::prev(later);
    return round.launches.size() == 1 && ts <= round.end ? &round : nullptr;
  }

  /// A core mostly stalls between its kernels, for their data. That holds up a graph's task too.
  void add_stall(Stall stall, std::span<const Share> shares) {
    const auto begin_of = [&](const Share& share) {
      return run_.begin_of(share.round != nullptr ? share.round->launches.front() : share.first);
    };
    const Timestamp end = stall.ts + stall.dur;
    const auto later = std::ranges::partition_point(
        shares, [&](const Share& share) { return begin_of(share) < end; });
    if (later != shares.begin() && run_.end_of(std::prev(later)->last) > stall.ts) {
      const Share& share = *std::prev(later);
      stall.task_id = share.task;
      stall.ts = std::max(stall.ts, begin_of(share));
      stall.dur = std::max<Duration>(0, std::min(end, run_.end_of(share.last)) - stall.ts);
    }
    run_.builder.add(stall);
  }

  RunBuilder& run_;
  std::vector<SliceId> launches_;
  std::vector<Round> rounds_;
  std::map<const Round*, Share> last_shares_;
};

/// A core that waits for a parameter is stalled on a lock, which the update releases. If only one
/// core is traced, it need not wait.
void link_updates(std::span<const Core> cores, std::span<const SliceId> updates, RunBuilder& run) {
  const auto begin_of = [&](SliceId slice) { return run.begin_of(slice); };
  struct Released {
    const Core* core = nullptr;
    bool is_ambiguous = false;
  };
  std::vector<Released> released(updates.size());
  for (const Core& core : cores) {
    for (const Stall& stall : core.stalls) {
      const Timestamp end = stall.ts + stall.dur;
      const auto later = std::ranges::upper_bound(updates, end, {}, begin_of);
      if (stall.kind != StallKind::kLock || later == updates.begin()) continue;
      const SliceId update = *std::prev(later);
      if (stall.ts > begin_of(update) || end > run.end_of(update)) continue;
      Released& entry = released[static_cast<size_t>(later - updates.begin()) - 1];
      entry.is_ambiguous |= entry.core != nullptr && entry.core != &core;
      entry.core = &core;
    }
  }
  for (size_t i = 0; i < updates.size(); ++i) {
    const Core* core = cores.size() == 1 ? &cores.front() : released[i].core;
    if (core != nullptr && core->is_synchronised && !released[i].is_ambiguous) {
      const auto next = std::ranges::lower_bound(core->kernels, begin_of(updates[i]), {}, begin_of);
      if (next != core->kernels.end()) {
        link_slices(updates[i], *next, run);
        continue;
      }
    }
    count_unlinked(1, run);
  }
}

}  // namespace

void add_graph_runs(std::span<const Core> cores, const HostCalls& calls, RunBuilder& run) {
  if (cores.empty()) return;
  Graphs graphs(calls, run);
  for (const Core& core : cores) graphs.add(core);
  graphs.link_ends();
  link_updates(cores, calls.named({"xrt::graph::update_port", "xrtGraphUpdateRTP"}), run);
}

}  // namespace weft::xrt::aie
