#include <algorithm>
#include <map>

#include "analysis/summary/summary.h"

namespace weft {
namespace {

/// The time in which no stretch of events was lost. In the rest, an engine only seems idle.
class WatchedTime {
 public:
  explicit WatchedTime(const Trace& trace) {
    for (const Loss loss : trace.losses.rows()) {
      const bool is_stretch =
          !loss.kernel_only && takes_a_stretch(loss.reason) && loss.reason != LossReason::kNoBuffer;
      const Timestamp from = gaps_.empty() ? loss.ts : std::max(loss.ts, gaps_.back().to);
      if (is_stretch && loss.ts + loss.dur > from) {
        gaps_.push_back({from, loss.ts + loss.dur, lost_before(from)});
      }
    }
  }

  Duration between(Timestamp from, Timestamp to) const {
    return to - from - (lost_before(to) - lost_before(from));
  }

 private:
  struct Gap {
    Timestamp from;
    Timestamp to;
    Duration lost_before;
  };

  Duration lost_before(Timestamp ts) const {
    const auto next = std::ranges::lower_bound(gaps_, ts, {}, &Gap::from);
    if (next == gaps_.begin()) return 0;
    const Gap& gap = *std::prev(next);
    return gap.lost_before + (std::min(ts, gap.to) - gap.from);
  }

  std::vector<Gap> gaps_;
};

/// The length of a union of intervals, within the trace's bounds. They must come in order of start.
class BusyTime {
 public:
  BusyTime(const Trace& trace, const WatchedTime& watched)
      : watched_(&watched), start_(trace.start), end_(trace.end) {}

  void add(Timestamp ts, Duration dur) {
    const Timestamp from = std::max(ts, covered_until_);
    const Timestamp to = std::min(ts + dur, end_);
    if (to <= from) return;
    busy_ += to - from;
    busy_watched_ += watched_->between(from, to);
    covered_until_ = to;
  }
  void count_run() { ++runs_; }

  Usage usage(std::string_view name) const {
    Usage usage{name, runs_, busy_};
    if (const Duration watched = watched_->between(start_, end_); watched > 0) {
      usage.utilisation = static_cast<double>(busy_watched_) / static_cast<double>(watched);
    }
    return usage;
  }

 private:
  const WatchedTime* watched_;
  Timestamp start_;
  Timestamp end_;
  Timestamp covered_until_ = start_;
  Duration busy_ = 0;
  Duration busy_watched_ = 0;
  uint64_t runs_ = 0;
};

/// Calls `visit` for each task run and slice, merged in order of time.
void for_each_interval(const Trace& trace, auto visit) {
  size_t next_slice = 0;
  const auto visit_slices_while = [&](auto is_due) {
    for (; next_slice < trace.slices.size() && is_due(trace.slices[SliceId(next_slice)].ts);
         ++next_slice) {
      visit(trace.slices[SliceId(next_slice)]);
    }
  };
  for (const TaskRun run : trace.task_runs.rows()) {
    visit_slices_while([&](Timestamp ts) { return ts < run.ts; });
    visit(run);
  }
  visit_slices_while([](Timestamp) { return true; });
}

}  // namespace

std::vector<DeviceSummary> summarise_devices(const Trace& trace) {
  struct Engine {
    BusyTime time;
    BusyTime* device_time;
  };
  const WatchedTime watched(trace);
  std::map<StringId, BusyTime> device_times;
  std::vector<std::optional<Engine>> engines(trace.tracks.size());
  for (const TrackId id : trace.tracks.ids()) {
    if (trace.tracks[id].kind != TrackKind::kEngine) continue;
    BusyTime& device_time =
        device_times.try_emplace(trace.tracks[id].device, trace, watched).first->second;
    engines[id.index()] = Engine{BusyTime(trace, watched), &device_time};
  }
  if (device_times.empty()) return {};

  for_each_interval(trace, [&]<typename Row>(const Row& row) {
    if (!row.track_id || !engines[row.track_id.index()]) return;
    Engine& engine = *engines[row.track_id.index()];
    for (BusyTime* time : {&engine.time, engine.device_time}) {
      time->add(row.ts, row.dur);
      if constexpr (std::is_same_v<Row, TaskRun>) time->count_run();
    }
  });

  std::vector<DeviceSummary> devices;
  std::map<StringId, size_t> positions;
  for (const TrackId id : trace.tracks.ids()) {
    const std::optional<Engine>& engine = engines[id.index()];
    if (!engine) continue;
    const Track track = trace.tracks[id];
    const auto [position, is_new] = positions.try_emplace(track.device, devices.size());
    if (is_new) devices.push_back({engine->device_time->usage(trace.strings[track.device])});
    devices[position->second].engines.push_back(engine->time.usage(trace.strings[track.name]));
  }
  return devices;
}

}  // namespace weft
