#include "analysis/explain/replay/forecast.h"

#include <bit>
#include <cmath>

#include "analysis/explain/thresholds.h"
#include "analysis/percentile.h"

namespace weft::explain::replay {
namespace {

/// A stream in one replay.
struct Run {
  /// Each frame's time and its deadline, the shortest first.
  std::vector<std::pair<Duration, Duration>> frames;
  double rate_hz = 0;
  Duration span = 0;
  bool has_growing_queue = false;
};

Run read_run(const Script& script, const Replay& replay, std::span<const Duration> times,
             std::span<const size_t> positions) {
  Run run;
  std::vector<Duration> in_order;
  Timestamp first_begin = kMaxTimestamp;
  Timestamp last_begin = kMinTimestamp;
  Timestamp first_end = kMaxTimestamp;
  Timestamp last_end = kMinTimestamp;
  for (const size_t position : positions) {
    const ScriptFrame& frame = script.frames[position];
    in_order.push_back(times[position]);
    run.frames.emplace_back(times[position],
                            script.index.units[frame.unit].deadline.value_or(INT64_MAX));
    first_begin = std::min(first_begin, replay.times[frame.begin.index()]);
    last_begin = std::max(last_begin, replay.times[frame.begin.index()]);
    first_end = std::min(first_end, replay.times[frame.end.index()]);
    last_end = std::max(last_end, replay.times[frame.end.index()]);
  }
  std::ranges::sort(run.frames);
  run.span = last_end - first_begin;
  // A host that runs ahead of its device begins steps faster than they end.
  const bool counts_ends =
      static_cast<bool>(script.index.units[script.frames[positions.back()].unit].last_task);
  const Duration all = std::max(counts_ends ? 0 : last_begin - first_begin, last_end - first_end);
  if (all > 0) run.rate_hz = real(positions.size() - 1) * kSecond / real(all);

  if (const size_t quarter = in_order.size() / 4; quarter >= kLeastCalmFrames) {
    const auto median = [&](size_t part) {
      return percentile(std::span(in_order).subspan(part * quarter, quarter), 50);
    };
    const auto grows = [&](size_t part) {
      return median(part + 1) - median(part) > median(part) / 8;
    };
    run.has_growing_queue = grows(0) && grows(1) && grows(2);
  }
  return run;
}

/// The model of the scheduler is off by `recorded / simulated`, through the waits for a CPU. So
/// much of that error is left as there is of those waits.
void correct(Run& run, const Run& recorded, const Run& simulated, double waits_left) {
  const auto corrected = [&](double value, double truth, double model) {
    if (value == model) return truth;
    return model > 0 && truth > 0 ? value * std::pow(truth / model, waits_left) : value;
  };
  for (size_t i = 0; i < run.frames.size(); ++i) {
    // The model may rank frames with different deadlines in another order.
    if (run.frames[i] == simulated.frames[i]) run.frames[i].second = recorded.frames[i].second;
    Duration& time = run.frames[i].first;
    time = static_cast<Duration>(std::min(
        real(kMaxDuration),
        corrected(real(time), real(recorded.frames[i].first), real(simulated.frames[i].first))));
  }
  run.rate_hz = corrected(run.rate_hz, recorded.rate_hz, simulated.rate_hz);
}

Figures figures_of(Run run) {
  return {percentile(std::span(run.frames), 50).first, percentile(std::span(run.frames), 99).first,
          static_cast<size_t>(std::ranges::count_if(
              run.frames, [](const auto& frame) { return frame.first > frame.second; })),
          run.rate_hz};
}

NextLimit find_limit(const Script& script, const Replay& replay, StringId stream, const Run& run) {
  NextLimit limit;
  const auto consider = [&](const Server& server, double busy) {
    const double used = std::min(1.0, busy / real(server.members) / real(run.span + 1));
    if (used > limit.used) limit = {.server = server, .used = used};
  };
  for (size_t i = 0; i < script.servers.size(); ++i) {
    const Server& server = script.servers[i];
    if (server.streams.contains(stream) || server.kind == Server::Kind::kLock)
      consider(server, replay.busy[i]);
  }
  if (limit.used < kSaturated && replay.cpu_wait > real(run.span) / 4) {
    uint64_t cpus = 0;
    for (const Runner& runner : script.runners)
      cpus |= runner.is_outsider ? 0 : runner.allowed_cpus;
    consider({Server::Kind::kCpus, "CPUs", static_cast<size_t>(std::popcount(cpus))},
             replay.cpu_work);
  }
  limit.kind = limit.used >= kSaturated        ? NextLimit::Kind::kServer
               : script.paced.contains(stream) ? NextLimit::Kind::kSource
                                               : NextLimit::Kind::kInFlight;
  return limit;
}

}  // namespace

std::vector<Duration> frame_times(const Script& script, const Replay& replay) {
  const Units& units = script.index.units;
  // A source that falls behind for good has a lower rate, and no due times to be late for.
  std::map<StringId, ptrdiff_t> behind;
  for (const ScriptFrame& frame : script.frames) {
    const Unit unit = units[frame.unit];
    const bool is_behind =
        unit.late_start == 0 && replay.times[frame.begin.index()] - unit.ts > unit.dur;
    behind[unit.stream] += is_behind ? 1 : -1;
  }
  std::vector<Duration> times;
  std::map<StringId, const ScriptFrame*> previous;
  for (const ScriptFrame& frame : script.frames) {
    const Unit unit = units[frame.unit];
    const ScriptFrame* const last = std::exchange(previous[unit.stream], &frame);
    Timestamp start = replay.times[frame.begin.index()];
    if (unit.head_start > 0 || unit.last_task) {
      // A step lasts from when the device is done with the one before.
      const Duration gap = last != nullptr ? unit.begin() - script[last->end].ts : -1;
      if (gap >= 0) {
        start = std::max(start, replay.times[last->end.index()] + (unit.head_start > 0 ? gap : 0));
      } else {
        start += unit.head_start;
      }
      start -= unit.late_start;
    } else if (!script.paced.contains(unit.stream)) {
      start -= unit.late_start;
    } else if (behind[unit.stream] <= 0) {
      start = std::min(start, unit.ts);
    }
    times.push_back(std::max<Duration>(0, replay.times[frame.end.index()] - start));
  }
  return times;
}

Forecaster::Forecaster(const Index& index, const Graph& graph, const Window& window)
    : script_(index, graph, window) {
  for (const Node& node : script_.nodes) recorded_.times.push_back(node.ts);
  if (script_.knows_cpus) simulated_ = run(script_, {}, CpuTime::kSimulated);
  for (size_t i = 0; i < script_.frames.size(); ++i)
    streams_[index.units[script_.frames[i].unit].stream].push_back(i);
}

std::vector<Prediction> Forecaster::predict(std::span<const Target> targets) const {
  const Replay changed =
      run(script_, targets, simulated_ ? CpuTime::kSimulated : CpuTime::kAsRecorded);
  const std::vector<Duration> recorded_times = frame_times(script_, recorded_);
  const std::vector<Duration> changed_times = frame_times(script_, changed);
  const auto simulated_times = simulated_ ? frame_times(script_, *simulated_) : recorded_times;
  const auto crowding = [](const Replay& replay) {
    return (replay.cpu_wait + 1) / (replay.cpu_work + 1);
  };

  std::vector<Prediction> predictions;
  for (const auto& [stream, positions] : streams_) {
    const Run before = read_run(script_, recorded_, recorded_times, positions);
    Run after = read_run(script_, changed, changed_times, positions);
    if (simulated_) {
      correct(after, before, read_run(script_, *simulated_, simulated_times, positions),
              std::min(1.0, crowding(changed) / crowding(*simulated_)));
    }
    predictions.push_back(
        {.stream = stream,
         .frames = positions.size(),
         .has_deadline = std::ranges::any_of(
             before.frames, [](const auto& frame) { return frame.second != INT64_MAX; }),
         .is_paced = script_.paced.contains(stream),
         .before = figures_of(before),
         .after = figures_of(after),
         .limit = find_limit(script_, changed, stream, after),
         .has_growing_queue = after.has_growing_queue,
         .guesses = changed.guesses});
  }
  return predictions;
}

}  // namespace weft::explain::replay
