#include "analysis/explain/walkers.h"

#include "analysis/explain/path/own_work.h"
#include "analysis/explain/path/path.h"
#include "base/job.h"
#include "base/parallel.h"

namespace weft::explain {

Walker::Walker(const Index& index, Walkers& team)
    : team_(team), trail_(index, waiters_), tally_(index) {}

void Walker::walk(UnitId unit, const std::function<void(std::span<const Step>)>& visit,
                  Moment until) {
  stop_if_asked();
  trail_.take_steps = [&] { visit(trail_.steps()); };
  if (until.lane) {
    find_path(team_.graph, unit, until, trail_);
  } else {
    find_path(team_.graph, unit, trail_);
  }
  trail_.flush();
}

std::shared_ptr<const PathSums> Walker::sum_path(UnitId unit, Moment until) {
  if (team_.has_long_paths_ && !until.lane) {
    const std::scoped_lock lock(team_.long_paths_lock_);
    if (team_.long_paths_.contains(unit)) return team_.long_paths_.at(unit);
  }

  const auto sums = std::make_shared<PathSums>();
  const bool has_stacks = !team_.index.stacks.empty();
  size_t walked = 0;
  tally_.clear();
  walk(
      unit,
      [&](std::span<const Step> steps) {
        walked += steps.size();
        auto lead = trail_.leads().begin();
        for (uint32_t i = 0; i < steps.size(); ++i) {
          const auto& [ts, dur, activity] = steps[i];
          const uint32_t entry = tally_.add(steps[i]);
          if (has_stacks) add_sightings(team_.index, unit, steps[i], entry, sums->sightings);
          for (; lead != trail_.leads().end() && lead->step == i; ++lead)
            sums->leads.emplace_back(*lead).step = entry;
          if (activity.is_behind_own_stream()) sums->queued += dur;
          if (is_congestion(team_.index, activity)) sums->congested += dur;
          sums->has_lost |= activity.kind == Kind::kUnknown && activity.doubt == Doubt::kLostEvents;
        }
      },
      until);
  std::ranges::stable_sort(sums->sightings, {}, &Sighting::entry);
  sums->entries = tally_.entries();
  sums->own_tracks = trail_.own_tracks;
  if (!until.lane && walked > 10'000 + 32 * (sums->entries.size() + sums->leads.size())) {
    const std::scoped_lock lock(team_.long_paths_lock_);
    team_.long_paths_.emplace(unit, sums);
    team_.has_long_paths_ = true;
  }
  return sums;
}

const Tally& Walker::sum_own_work(UnitId unit) {
  stop_if_asked();
  tally_.clear();
  trail_.take_steps = [this] {
    for (const Step& step : trail_.steps()) {
      if (step.activity.is_own) tally_.add(step);
    }
  };
  list_own_work(trail_, unit);
  return tally_;
}

Walkers::Walkers(const Index& index) : index(index), graph(index) {
  for (size_t left = index.is_large() ? thread_count() : 1; left > 0; --left)
    walkers_.emplace_back(index, *this);
}

void Walkers::for_each(size_t count, const std::function<void(Walker&, size_t)>& work) {
  // Frames differ in length a millionfold, so each walker takes the next few as it comes free.
  const size_t few = 1 + count / 128;
  std::atomic<size_t> next = 0;
  in_parallel(std::min(count, walkers_.size()), [&](size_t walker) {
    for (size_t first = next.fetch_add(few); first < count; first = next.fetch_add(few)) {
      for (size_t number = first; number < std::min(count, first + few); ++number)
        work(walkers_[walker], number);
    }
  });
}

}  // namespace weft::explain
