#include "analysis/explain/shares.h"

#include <bit>
#include <utility>

namespace weft::explain {
namespace {

Duration scaled(Duration value, Duration numerator, Duration denominator) {
  return static_cast<Duration>(static_cast<double>(value) * static_cast<double>(numerator) /
                               static_cast<double>(denominator));
}

/// Counts that a delay is passed on once more, with `rest` left of it. False once it has stopped
/// draining: then the queue would be there without it.
bool is_still_draining(Share& claim, Duration rest, const Baseline& baseline) {
  if (claim.hops == 0) claim.earlier_delay = claim.delay;
  claim.hops = (claim.hops + 1) % kHopsBetweenLooks;
  return claim.hops != 0 ||
         claim.earlier_delay - rest >= std::min(claim.earlier_delay / 32, baseline.typical / 25);
}

}  // namespace

bool ranks_higher(const Cause& left, const Cause& right) {
  return std::tie(left.excess, left.dur, right.ts) > std::tie(right.excess, right.dur, left.ts);
}

// If frames take turns between two models, the rarer one is no delay; nor is a slice whose name
// holds the frame's number. So own work that most frames lack is excess only as far as its group
// grew.
std::vector<Duration> find_excesses(std::span<const Tally::Entry> entries,
                                    const Baseline& baseline) {
  std::vector<Duration> excesses;
  excesses.reserve(entries.size());
  std::map<Group, std::vector<size_t>> unfamiliar;
  for (const Tally::Entry& entry : entries) {
    const Baseline::Usual usual = baseline.of(entry.piece);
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
        return is_usual_part ? std::min(excesses[i], baseline.of(entries[i].piece).when_there)
                             : excesses[i];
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

Duration noise_limit(const Baseline::Usual& usual, const Baseline& baseline) {
  return std::max({4 * usual.noise, usual.on_path / 20, baseline.typical / 100});
}

void settle(Share& piece, Shares claims, const Unit& unit, const Baseline& baseline, Shares& into) {
  const bool is_queue = piece.activity.is_behind_own_stream();
  const Duration open = std::max<Duration>(piece.excess, 0);
  Duration claimed = 0;
  for (const Share& claim : claims) claimed += claim.delay;
  for (Share& claim : claims) {
    // A backlog that was at another stage is now at this one.
    if (is_queue && claim.activity.is_behind_own_stream()) {
      piece.origin = std::min(piece.origin, claim.origin);
      continue;
    }
    const Duration part =
        std::min(piece.dur, claimed <= open ? claim.delay : scaled(claim.delay, open, claimed));
    // All the frames that were on their way when it happened feel the whole of a delay.
    const bool came_later = is_queue && claim.end <= unit.ts;
    if (part == 0 || (came_later && !is_still_draining(claim, part, baseline))) continue;
    piece.dur -= part;
    piece.excess -= part;
    claim.dur = claim.excess = claim.delay = part;
    claim.inherited = is_queue ? part : 0;
    claim.felt_ts = piece.felt_ts;
    claim.activity.evidence = std::max(claim.activity.evidence, piece.activity.evidence);
    into.push_back(claim);
  }
}

void discount_provoked(std::span<const Tally::Entry> entries, std::span<Share> pieces) {
  std::map<std::pair<uint32_t, StringId>, Share*> longer;
  const auto place_of = [&](size_t i) {
    return std::pair(entries[i].piece.role, entries[i].piece.slice);
  };
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].blame.kind == Kind::kCompute && pieces[i].delay > 0)
      longer.emplace(place_of(i), &pieces[i]);
  }
  for (size_t i = 0; i < pieces.size() && !longer.empty(); ++i) {
    Share& wait = pieces[i];
    const auto found =
        wait.blame.kind == Kind::kPreempted ? longer.find(place_of(i)) : longer.end();
    if (found == longer.end() || wait.delay == 0) continue;
    Share& work = *found->second;
    const Duration provoked =
        std::min(scaled(wait.excess, work.excess, work.dur), kMostRivals * work.excess);
    const Duration below_work = work.excess - work.excess / 8;
    if (wait.excess <= below_work || wait.excess - provoked > below_work) continue;
    work.delay += wait.excess - below_work;
    wait.delay = wait.excess = below_work;
  }
}

void merge(Shares& shares) {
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
    sum.inherited += share.inherited;
    sum.dur += share.dur;
    sum.excess += share.excess;
    sum.delay += share.delay;
  }
  shares.resize(kept);
}

void weigh_standing_queue(Shares& shares, const PathSums& path, const Baseline& baseline) {
  if (baseline.standing_queue == 0) return;
  const auto queueing_of = [](const Share& share) {
    return share.activity.is_behind_own_stream() ? std::max<Duration>(share.excess, 0)
                                                 : share.inherited;
  };
  Duration gross = 0;
  for (const Share& share : shares) gross += queueing_of(share);
  const Duration net = std::clamp<Duration>(path.queued - baseline.standing_queue, 0, gross);
  Duration news = 0;
  for (Share& share : shares) {
    if (gross != 0) share.excess -= scaled(queueing_of(share), gross - net, gross);
    if (!share.activity.is_behind_own_stream() && share.delay > 0)
      news = std::max(news, share.excess);
  }
  if (!baseline.is_overloaded || news > baseline.overall / kNewsInOverload) return;
  for (Share& share : shares) {
    if (!share.activity.is_behind_own_stream()) continue;
    share.excess = share.dur;
    share.origin = std::min(share.origin, baseline.queue_origin);
  }
}

}  // namespace weft::explain
