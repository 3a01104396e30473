#include "analysis/explain/causes.h"

#include <bit>
#include <utility>

namespace weft::explain {
namespace {

/// The excess beyond which a piece counts as having taken longer.
Duration noise_limit(const Baseline::Usual& usual, const Baseline& baseline) {
  return std::max({4 * usual.noise, usual.on_path / 20, baseline.typical / 100});
}

Duration scaled(Duration value, Duration numerator, Duration denominator) {
  return static_cast<Duration>(static_cast<double>(value) * static_cast<double>(numerator) /
                               static_cast<double>(denominator));
}

/// Own work that most frames lack may be extra, or stand in for other work: frames can take turns
/// between two models, or name their slices by number. It is excess only as far as its group grew.
std::vector<Duration> find_excesses(std::span<const Tally::Entry> entries,
                                    std::span<const Baseline::Usual> usuals,
                                    const Baseline& baseline) {
  std::vector<Duration> excesses;
  excesses.reserve(entries.size());
  std::map<Group, std::vector<size_t>> unfamiliar;
  for (const Tally::Entry& entry : entries) {
    const Baseline::Usual& usual = usuals[excesses.size()];
    const std::optional<Group> group = entry.piece.group();
    if (group && usual.on_path == 0 && usual.in_all == 0 && baseline.groups.contains(*group)) {
      unfamiliar[*group].push_back(excesses.size());
    }
    excesses.push_back(entry.total - usual.on_path);
  }

  for (const auto& [group, members] : unfamiliar) {
    Duration missing = baseline.groups.at(group);
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].piece.group() == group)
        missing -= entries[i].total - std::max<Duration>(excesses[i], 0);
    }
    // First to be excused is the time that each takes whenever it is there.
    for (const bool is_usual_part : {true, false}) {
      const auto part_of = [&](size_t i) {
        return is_usual_part ? std::min(excesses[i], usuals[i].when_there) : excesses[i];
      };
      Duration parts = 0;
      for (const size_t i : members) parts += part_of(i);
      const Duration excused = std::min(missing, parts);
      if (excused <= 0) continue;
      for (const size_t i : members) excesses[i] -= scaled(part_of(i), excused, parts);
      missing -= excused;
    }
  }
  return excesses;
}

bool ranks_higher(const Cause& left, const Cause& right) {
  return std::tie(left.excess, left.dur, right.ts) > std::tie(right.excess, right.dur, left.ts);
}

}  // namespace

const Baselines& CauseFinder::add_stream(std::span<const UnitId> members) {
  return baselines_.try_emplace(index_.units[members.front()].stream, members, walkers_)
      .first->second;
}

std::vector<Cause> CauseFinder::causes_of(UnitId unit) {
  Shares shares = shares_of(unit, *walkers_.first().sum_path(unit));
  discount_standing_queue(shares, unit);
  std::vector<Cause> causes(shares.begin(), shares.end());
  std::ranges::stable_sort(causes, ranks_higher);
  return causes;
}

std::vector<SlowFrame> CauseFinder::explain(std::span<const UnitId> units) {
  std::vector<SlowFrame> frames(units.size());
  const auto choose = [&](size_t i, Shares shares) {
    discount_standing_queue(shares, units[i]);
    frames[i] = {units[i], excess_of(units[i]), {.origin = units[i]}};
    if (!shares.empty()) frames[i].cause = *std::ranges::min_element(shares, ranks_higher);
  };
  // Paths are walked on all cores. A frame in a queue is split after those ahead, so its path has
  // to be kept until then.
  constexpr size_t kMostKept = 2048;
  for (size_t first = 0; first < units.size(); first += kMostKept) {
    std::vector<std::shared_ptr<const PathSums>> kept(std::min(kMostKept, units.size() - first));
    walkers_.for_each(kept.size(), [&](Walker& walker, size_t i) {
      const UnitId unit = units[first + i];
      kept[i] = walker.sum_path(unit);
      if (frames_ahead(unit, *kept[i]).empty())
        choose(first + i, split(unit, *std::exchange(kept[i], nullptr), walker));
    });
    for (size_t i = 0; i < kept.size(); ++i) {
      if (kept[i]) choose(first + i, shares_of(units[first + i], *kept[i]));
    }
  }
  return frames;
}

CauseFinder::Shares CauseFinder::shares_of(UnitId unit, const PathSums& path) {
  Walker& walker = walkers_.first();
  // A queue can be as long as the recording, so this is no recursion.
  for (std::vector<UnitId> pending = {unit};;) {
    const UnitId next = pending.back();
    if (next != unit && delays_.contains(next)) {
      pending.pop_back();
      continue;
    }
    const auto other_path = next == unit ? nullptr : walker.sum_path(next);
    const PathSums& next_path = other_path ? *other_path : path;
    auto ahead = frames_ahead(next, next_path);
    std::ranges::copy_if(ahead, std::back_inserter(pending),
                         [&](UnitId other) { return !delays_.contains(other); });
    if (pending.back() != next) continue;

    Shares shares = split(next, next_path, walker);
    if ((next != unit || !ahead.empty()) && !delays_.contains(next)) {
      const Duration least = baseline_of(next).typical / 100;
      const auto is_felt = [&](const Share& share) { return share.delay > least; };
      Shares& delays = delays_[next];
      delays.reserve(std::ranges::count_if(shares, is_felt));
      std::ranges::copy_if(shares, std::back_inserter(delays), is_felt);
    }
    if (next == unit) return shares;
  }
}

/// In a pipeline that is always full, the queue is no news about a frame that is slower still.
void CauseFinder::discount_standing_queue(Shares& shares, UnitId id) const {
  const Unit unit = index_.units[id];
  const Baseline& baseline = baseline_of(id);
  Duration queued = 0;
  Duration fresh = 0;
  for (const Share& share : shares) {
    if (share.activity.is_behind_own_stream()) queued += share.dur;
    if (!is_congestion(index_, share.activity)) fresh = std::max(fresh, share.delay);
  }
  const bool is_accepted = unit.deadline && baseline.overall <= *unit.deadline;
  const bool stands_out = unit.dur - baseline.overall >= baseline.overall / 5 &&
                          queued - baseline.standing_queue < (unit.dur - baseline.overall) / 2;
  const bool has_news =
      baseline.has_level_queue && fresh > std::max(baseline.typical, baseline.standing_queue) / 3;
  if (queued == 0 || !(is_accepted || stands_out || has_news)) return;
  for (Cause& cause : shares) {
    if (!cause.activity.is_behind_own_stream() || cause.excess <= 0) continue;
    const Duration usual = scaled(baseline.standing_queue, cause.dur, queued);
    cause.excess = std::clamp<Duration>(cause.dur - usual, 0, cause.excess);
  }
}

CauseFinder::Shares CauseFinder::split(UnitId unit, const PathSums& path, Walker& walker) const {
  const Baseline& baseline = baseline_of(unit);
  const std::span<const Tally::Entry> entries = path.entries;
  std::vector<Baseline::Usual> usuals(entries.size());
  std::ranges::transform(entries, usuals.begin(),
                         [&](const Tally::Entry& entry) { return baseline.of(entry.piece); });

  // Only a piece that took longer than usual has anything for its leads to explain.
  std::vector<std::vector<const Lead*>> leads(path.leads.empty() ? 0 : entries.size());
  for (const Lead& lead : path.leads) {
    if (entries[lead.step].total > usuals[lead.step].on_path) leads[lead.step].push_back(&lead);
  }

  const std::vector<Duration> excesses = find_excesses(entries, usuals, baseline);
  Shares shares;
  shares.reserve(entries.size());
  const Tally* own_work = nullptr;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Tally::Entry& entry = entries[i];
    const Activity& activity = entry.longest.activity;
    const Baseline::Usual& usual = usuals[i];
    Share piece{{entry.piece.blame, activity, entry.total, excesses[i],
                 activity.for_unit ? activity.for_unit : unit, entry.ts, entry.end}};
    piece.felt_ts = entry.ts;
    if (!leads.empty() && !leads[i].empty())
      settle(piece, gather_claims(leads[i], unit), baseline, shares);

    // Work that is usually beside the path has not taken longer for being on it.
    if (activity.is_own && piece.excess > 0 && usual.in_all - usual.on_path > usual.in_all / 20) {
      if (own_work == nullptr) own_work = &walker.sum_own_work(unit);
      piece.excess =
          std::clamp<Duration>(own_work->total_of(entry.piece) - usual.in_all, 0, piece.excess);
    }
    const bool is_backlog = activity.is_behind_own_stream();
    if (piece.excess > (is_backlog ? 0 : noise_limit(usual, baseline))) piece.delay = piece.excess;
    if (piece.dur > 0) shares.push_back(piece);
  }
  merge(shares);
  return shares;
}

/// One for each blame, with the most that it can explain as its `delay`.
CauseFinder::Shares CauseFinder::gather_claims(std::span<const Lead* const> leads,
                                               UnitId unit) const {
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
    for (const Share& share : delays_.at(lead->ahead)) {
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

/// A queue that does not drain would be there without the delay that first made it.
bool CauseFinder::Share::pass_on(Duration rest, const Baseline& baseline) {
  constexpr int kHopsBetweenLooks = 8;
  if (hops == 0) earlier_delay = delay;
  hops = (hops + 1) % kHopsBetweenLooks;
  return hops != 0 || earlier_delay - rest >= std::min(earlier_delay / 32, baseline.typical / 25);
}

/// Moves the excess of `piece` to its claims, in proportion, and as far as they reach.
void CauseFinder::settle(Share& piece, Shares claims, const Baseline& baseline, Shares& into) {
  // A backlog that was at another stage is now at this one.
  const auto stays = [&](const Share& claim) {
    return piece.activity.is_behind_own_stream() && claim.activity.is_behind_own_stream();
  };
  Duration standing_queue = baseline.standing_queue;
  Duration open = std::max<Duration>(piece.excess, 0);
  Duration claimed = 0;
  for (Share& claim : claims) {
    if (stays(claim)) {
      // A queue that is always there outlasts whatever has just added to it.
      const Duration kept = std::min({claim.delay, standing_queue, open});
      standing_queue -= kept;
      open -= kept;
      claim.delay -= kept;
      piece.origin = std::min(piece.origin, claim.origin);
    }
    claimed += claim.delay;
  }
  for (Share& claim : claims) {
    const Duration part =
        std::min(piece.dur, claimed <= open ? claim.delay : scaled(claim.delay, open, claimed));
    if (part == 0 || stays(claim)) continue;
    if (piece.activity.is_behind_own_stream() && !claim.pass_on(part, baseline)) continue;
    piece.dur -= part;
    piece.excess -= part;
    claim.dur = claim.excess = claim.delay = part;
    claim.felt_ts = piece.felt_ts;
    into.push_back(claim);
  }
}

void CauseFinder::merge(Shares& shares) {
  // This runs for every piece of every frame, and a sort or a map would take most of the time.
  if (shares.size() < 2) return;
  std::vector<uint32_t> slots(std::bit_ceil(4 * shares.size()));
  const size_t mask = slots.size() - 1;
  uint32_t kept = 0;
  for (Share& share : shares) {
    size_t slot = hash_of(share.blame) & mask;
    while (slots[slot] != 0 && shares[slots[slot] - 1].blame != share.blame)
      slot = (slot + 1) & mask;
    if (slots[slot] == 0) {
      if (&share != &shares[kept]) shares[kept] = share;
      slots[slot] = ++kept;
      continue;
    }
    Share& sum = shares[slots[slot] - 1];
    if (share.excess > sum.excess) std::swap(share, sum);
    if (share.delay > sum.delay / 10) {
      // A delay that frame after frame adds to began with the first of them. A hog that
      // meets two frames at once is no such chain.
      if (sum.blame.kind != Kind::kPreempted) sum.origin = std::min(sum.origin, share.origin);
      sum.felt_ts = std::min(sum.felt_ts, share.felt_ts);
      sum.ts = std::min(sum.ts, share.ts);
      sum.end = std::max(sum.end, share.end);
    }
    if (share.delay > 0 && share.hops == 0) sum.hops = 0;
    sum.dur += share.dur;
    sum.excess += share.excess;
    sum.delay += share.delay;
  }
  shares.resize(kept);
}

}  // namespace weft::explain
