#include "analysis/explain/throughput/ranks.h"

namespace weft::explain {

RankWaits::RankWaits(const Index& index, const Edges& collectives, const Spell& spell,
                     const Coverage& watched)
    : index_(index), spell_(spell), watched_(watched) {
  for (const Edge& edge : collectives) {
    const size_t task = edge.to.lane.task.index();
    const std::span<const UnitId> frames = index.units.of_task[task];
    const std::span<const Id<TaskRun>> runs = index.task_runs.all(task);
    if (frames.empty() || runs.empty() || !std::ranges::binary_search(spell.all, frames.back()))
      continue;
    const Interval wait{edge.since, edge.to.ts};
    const bool is_known =
        edge.from.lane && index.error_between(edge.from.lane, edge.to.lane) <= wait.length();
    const StringId rank = is_known ? index.trace.tasks[edge.from.lane.task].device : StringId();
    of_engine_[index.trace.task_runs[runs.front()].track_id][rank].push_back(wait);
    if (rank) for_rank_[rank][frames.back()].push_back(wait);
  }
}

double RankWaits::share_of(const std::vector<Interval>& waits) const {
  const Coverage all(waits);
  Duration total = 0;
  for (const Interval wait : all.intervals())
    total += watched_.within(wait.clipped_to(spell_.bounds));
  return real(total) / std::max(1.0, real(watched_.within(spell_.bounds)));
}

void RankWaits::discount(TrackId id, Resource& engine) const {
  const auto found = of_engine_.find(id);
  if (found == of_engine_.end()) return;
  std::pair<double, StringId> longest;
  for (const auto& [rank, waits] : found->second) {
    const double share = std::min(share_of(waits), engine.used);
    if (!rank) {
      engine.maybe_awaiting = share;
      continue;
    }
    longest = std::max(longest, {share, rank});
    engine.awaiting_ranks += share;
    engine.used -= share;
  }
  if (longest.first >= kNearlyAll * engine.awaiting_ranks)
    engine.awaited_rank = index_.trace.strings[longest.second];
}

std::optional<Resource> RankWaits::slower_rank() const {
  const double count = real(spell_.all.size());
  std::optional<Resource> slowest;
  for (const auto& [rank, frames] : for_rank_) {
    size_t held_frames = 0;
    std::vector<Interval> all;
    for (const auto& [frame, waits] : frames) {
      held_frames += share_of(waits) * count > 1 - kSaturated;
      all.insert(all.end(), waits.begin(), waits.end());
    }
    const double share = share_of(all);
    if (2 * held_frames <= spell_.all.size() || (slowest && slowest->used >= share)) continue;
    slowest = Resource{.type = Resource::Type::kRank,
                       .name = std::string(index_.trace.strings[rank]),
                       .members = 1,
                       .used = share};
  }
  return slowest;
}

}  // namespace weft::explain
