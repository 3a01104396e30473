#include "analysis/explain/causes.h"

#include <set>
#include <utility>

#include "analysis/explain/functions/culprits.h"
#include "analysis/explain/periods/catching_up.h"
#include "analysis/explain/pipelines/stated.h"

namespace weft::explain {
namespace {

bool is_preemption(const Share& share) { return share.blame.kind == Kind::kPreempted; }

}  // namespace

CauseFinder::CauseFinder(Walkers& walkers) : index_(walkers.index), walkers_(walkers) {
  for (const std::vector<UnitId>& members : index_.units.streams)
    baselines_.try_emplace(index_.units[members.front()].stream, members, walkers_);
}

std::vector<Cause> CauseFinder::causes_until(UnitId unit, Moment until) {
  const auto path = walkers_.first().sum_path(unit, until);
  Shares shares = shares_of({unit, until}, *path);
  if (!until.lane) weigh_standing_queue(shares, *path, baseline_of(unit));
  std::vector<Cause> causes(shares.begin(), shares.end());
  std::ranges::stable_sort(causes, ranks_higher);
  return causes;
}

std::vector<SlowFrame> CauseFinder::explain(std::span<const UnitId> units) {
  std::vector<SlowFrame> frames(units.size());
  const auto choose = [&](size_t i, const PathSums& path, Shares shares) {
    weigh_standing_queue(shares, path, baseline_of(units[i]));
    frames[i] = {units[i], excess_of(units[i]), {.origin = units[i]}};
    if (!shares.empty()) frames[i].cause = *std::ranges::min_element(shares, ranks_higher);
  };
  // Paths are found on all cores. A frame in a queue is split after those ahead, so its path has
  // to be kept until then.
  constexpr size_t kMostKept = 2048;
  for (size_t first = 0; first < units.size(); first += kMostKept) {
    std::vector<std::shared_ptr<const PathSums>> kept(std::min(kMostKept, units.size() - first));
    walkers_.for_each(kept.size(), [&](Walker& walker, size_t i) {
      const UnitId unit = units[first + i];
      const auto path = walker.sum_path(unit);
      if (std::ranges::any_of(open_leads(unit, *path),
                              [](const Lead& lead) { return bool{lead.ahead}; })) {
        kept[i] = path;
      } else {
        choose(first + i, *path, split(unit, *path, walker));
      }
    });
    for (size_t i = 0; i < kept.size(); ++i) {
      if (kept[i]) choose(first + i, *kept[i], shares_of({units[first + i]}, *kept[i]));
    }
  }
  return frames;
}

CauseFinder::Reach CauseFinder::reach_of(const Lead& lead, UnitId unit) const {
  const Reach whole{lead.ahead};
  const Reach part{lead.ahead, lead.work};
  // Two ranks may wait for each other in turn, so only what came before this wait can count.
  if (!index_.is_ahead(lead.ahead, unit)) return part;
  const auto known = legacies_.find(whole);
  if (!lead.work.lane || known == legacies_.end()) return whole;

  // The work that was waited for may have been beside that frame's own path, as a branch is.
  const auto runs = index_.task_runs.all(lead.work.lane.task.index());
  const TrackId track = runs.empty() ? index_.track_of(lead.work.lane.thread)
                                     : index_.trace.task_runs[runs.back()].track_id;
  return !track || std::ranges::count(known->second.own_tracks, track) != 0 ? whole : part;
}

Shares CauseFinder::shares_of(Reach wanted, const PathSums& path) {
  Walker& walker = walkers_.first();
  // A queue can be as long as the recording, so this is no recursion.
  std::vector<Reach> pending = {wanted};
  // These wait for others. False events could make one of those wait for them in turn.
  std::set<Reach> begun;
  while (true) {
    const Reach next = pending.back();
    if (next != wanted && legacies_.contains(next)) {
      pending.pop_back();
      continue;
    }
    const auto other_path = next == wanted ? nullptr : walker.sum_path(next.unit, next.until);
    const PathSums& next_path = other_path ? *other_path : path;
    bool has_waited = false;
    for (const Lead& lead : open_leads(next.unit, next_path)) {
      if (!lead.ahead) continue;
      has_waited = true;
      const Reach other = reach_of(lead, next.unit);
      if (other != pending.back() && !legacies_.contains(other) && !begun.contains(other) &&
          other != next)
        pending.push_back(other);
    }
    if (pending.back() != next) {
      begun.insert(next);
      continue;
    }

    Shares shares = split(next.unit, next_path, walker);
    if ((next != wanted || has_waited) && !legacies_.contains(next)) {
      const Duration least = baseline_of(next.unit).typical / 100;
      const auto is_felt = [&](const Share& share) { return share.delay > least; };
      Legacy& legacy = legacies_[next];
      legacy.own_tracks = next_path.own_tracks;
      legacy.delays.reserve(std::ranges::count_if(shares, is_felt));
      std::ranges::copy_if(shares, std::back_inserter(legacy.delays), is_felt);
    }
    if (next == wanted) return shares;
  }
}

Shares CauseFinder::split(UnitId id, const PathSums& path, Walker& walker) const {
  const Unit unit = index_.units[id];
  const Baseline& baseline = baseline_of(id);
  const std::span<const Tally::Entry> entries = path.entries;
  std::vector<std::vector<const Lead*>> leads(path.leads.empty() ? 0 : entries.size());
  for (const Lead& lead : open_leads(id, path)) leads[lead.step].push_back(&lead);

  const std::vector<Duration> excesses = find_excesses(entries, baseline);
  Shares pieces;
  pieces.reserve(entries.size());
  // What their leads take from them.
  Shares claimed;
  // A delay that this frame has inherited in one place cannot explain another too.
  Shares inherited;
  const Tally* own_work = nullptr;
  // By how much the frame had more of that to do, on the path or beside it.
  const auto growth_of = [&](const Piece& piece) {
    if (own_work == nullptr) own_work = &walker.sum_own_work(id);
    return std::max<Duration>(own_work->total_of(piece) - baseline.of(piece).in_all, 0);
  };
  for (size_t i = 0; i < entries.size(); ++i) {
    const Tally::Entry& entry = entries[i];
    const Activity& activity = entry.longest.activity;
    const Baseline::Usual usual = baseline.of(entry.piece);
    Share piece{{entry.piece.blame, activity, entry.total, excesses[i],
                 activity.for_unit ? activity.for_unit : id, entry.ts, entry.end}};
    piece.felt_ts = entry.ts;
    if (is_clock_wait(index_.trace, activity)) piece.excess = std::min<Duration>(piece.excess, 0);
    if (!leads.empty() && !leads[i].empty()) {
      Shares claims = gather_claims(leads[i], id);
      if (!activity.is_behind_own_stream()) {
        for (Share& claim : claims) {
          const auto spent = std::ranges::find(inherited, claim.blame, &Share::blame);
          if (claim.origin != id && spent != inherited.end())
            claim.delay = std::max<Duration>(0, claim.delay - spent->dur);
        }
      }
      // A lack of CPUs can move work onto the path, but cannot add work. So preemption may claim
      // only the excess that is not extra work.
      if (auto crowding = claims | std::views::filter(is_preemption);
          activity.is_own && activity.kind == Kind::kCompute && !crowding.empty()) {
        Duration left = std::max<Duration>(piece.excess - growth_of(entry.piece), 0);
        for (Share& claim : crowding) {
          claim.delay = std::min(claim.delay, left);
          left -= claim.delay;
        }
      }
      const size_t settled = claimed.size();
      settle(piece, std::move(claims), unit, baseline, claimed);
      std::ranges::copy_if(std::span(claimed).subspan(settled), std::back_inserter(inherited),
                           [&](const Share& share) { return share.origin != id; });
      merge(inherited);
    }

    // Work that is usually beside the path has not taken longer for being on it.
    if (activity.is_own && piece.excess > 0 && usual.in_all - usual.on_path > usual.in_all / 20)
      piece.excess = std::min(piece.excess, growth_of(entry.piece));
    const bool is_backlog = activity.is_behind_own_stream();
    if (piece.excess > (is_backlog ? 0 : noise_limit(usual, baseline))) piece.delay = piece.excess;
    pieces.push_back(piece);
  }
  discount_provoked(entries, pieces);
  for (size_t i = 0; i < entries.size() && !index_.stacks.empty(); ++i) {
    if (pieces[i].delay > 0)
      name_function(index_, entries[i], path.sightings_of(i), baseline, pieces[i], claimed);
  }
  for (size_t i = 0; i < entries.size() && index_.units.source == UnitSource::kWakeUps; ++i)
    discount_catching_up(index_, baseline, baseline.of(entries[i].piece).on_path, pieces[i]);
  std::erase_if(pieces, [](const Share& piece) { return piece.dur == 0; });
  pieces.insert(pieces.end(), claimed.begin(), claimed.end());
  merge(pieces);
  return pieces;
}

/// One for each blame, with the most that it can explain as its `delay`.
Shares CauseFinder::gather_claims(std::span<const Lead* const> leads, UnitId unit) const {
  Shares claims;
  Shares inherited;
  for (const Lead* lead : leads) {
    if (!lead->ahead) {
      const Step& step = lead->meanwhile;
      claims.push_back({{blame_of(index_, step.activity), step.activity, step.dur, step.dur, unit,
                         step.ts, step.ts + step.dur},
                        step.dur});
      continue;
    }
    const auto legacy = legacies_.find(reach_of(*lead, unit));
    if (legacy == legacies_.end()) continue;
    for (const Share& share : legacy->second.delays) {
      if (share.felt_ts >= lead->until || share.end <= lead->since) continue;
      // Several frames ahead may pass on the same delay.
      const auto same = std::ranges::find(inherited, share.blame, &Share::blame);
      if (same == inherited.end()) {
        inherited.push_back(share);
      } else if (share.delay > same->delay) {
        *same = share;
      }
    }
  }
  claims.insert(claims.end(), inherited.begin(), inherited.end());
  merge(claims);
  return claims;
}

}  // namespace weft::explain
