#include "analysis/diff/pairing.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/percentile.h"
#include "base/parallel.h"

namespace weft::diff {
namespace {

/// Disturbances only ever add time, so an operator's quicker instances say most about it.
constexpr double kOperatorPercent = 25;
constexpr double kTailPercent = 95;
/// With fewer frames, a block's slowest is no tail.
constexpr size_t kFewestForATail = 10 * kBlocks;

double sum_of(const Piece& piece, float Instance::* time) {
  double sum = 0;
  for (const Instance& instance : piece.instances) sum += std::max(instance.*time, 0.0F);
  return sum;
}

double percent_for(Measure measure) {
  if (is_operator(measure)) return kOperatorPercent;
  return measure == Measure::kFrameTail ? kTailPercent : 50;
}

std::optional<Blocks> figures_of(std::span<const double> samples, Measure measure) {
  if (measure == Measure::kFrameTail && samples.size() < kFewestForATail) return std::nullopt;
  return blocks_of(samples, percent_for(measure));
}

/// One piece in one trace.
class View {
 public:
  View(const Observations& run, const PieceKey& key)
      : run_(run),
        piece_(find(key)),
        frames_(key.stream ? &find({Subject::kStream, *key.stream, {}, key.stream}) : nullptr) {}

  const Piece& piece() const { return piece_; }

  std::optional<Blocks> measure(Measure measure, std::vector<double> samples, Side& side) const {
    side.count = piece_.count;
    if (frames_ != nullptr && !frames_->instances.empty()) {
      side.per_frame = static_cast<double>(piece_.instances.size()) /
                       static_cast<double>(frames_->instances.size());
    }

    const std::optional<Blocks> blocks = figures_of(samples, measure);
    if (blocks) {
      side.time = std::llround(level_of(*blocks));
    } else if (!samples.empty() && measure != Measure::kFrameTail) {
      side.time = std::llround(percentile(std::span(samples), 50));
    }
    return blocks;
  }

  /// How many samples it has: frames in which it occurs, or instances.
  double occasions() const {
    size_t count = 0;
    FrameId frame;
    for (const Instance& instance : piece_.instances) {
      if (!instance.frame || instance.frame != frame) ++count;
      frame = instance.frame;
    }
    return static_cast<double>(std::max<size_t>(count, 1));
  }

  double length_ns() const { return static_cast<double>(std::max<Duration>(run_.length, 1)); }
  bool holds_others() const {
    return sum_of(piece_, &Instance::self) < 0.95 * sum_of(piece_, &Instance::total);
  }
  bool is_asleep() const { return piece_.asleep_ns > 0.75 * sum_of(piece_, &Instance::self); }

 private:
  const Piece& find(const PieceKey& key) const {
    static const Piece kAbsent;
    const auto found = run_.pieces.find(key);
    return found == run_.pieces.end() ? kAbsent : found->second;
  }

  const Observations& run_;
  const Piece& piece_;
  const Piece* frames_;
};

class Pairer {
 public:
  Pairer(const Observations& before, const Observations& after) : before_(before), after_(after) {
    for (const auto& [key, piece] : before.pieces) {
      if (key.subject != Subject::kStream) continue;
      if (const auto blocks = blocks_of(samples_of(piece, &Instance::total), 50)) {
        frame_times_[key.name] = level_of(*blocks);
      }
    }
  }

  Pairing run() const {
    constexpr size_t kMostJobs = 256;
    std::vector<const PieceKey*> keys;
    keys.reserve(before_.pieces.size());
    for (const auto& [key, piece] : before_.pieces) keys.push_back(&key);
    for (const auto& [key, piece] : after_.pieces) {
      if (!before_.pieces.contains(key)) keys.push_back(&key);
    }
    const size_t step = keys.size() / kMostJobs + 1;
    std::vector<Pairing> parts(kMostJobs);
    in_parallel_runs(keys.size(), step, [&](size_t first, size_t next) {
      Pairing& part = parts[first / step];
      for (const PieceKey* key : std::span(keys).subspan(first, next - first)) {
        for (Pair& pair : pairs_of(*key)) {
          if (pair.series) {
            part.timed.push_back(std::move(pair));
          } else {
            part.untimed.push_back(std::move(pair.comparison));
          }
        }
      }
    });
    Pairing all;
    all.untimed.reserve(keys.size());
    for (Pairing& part : parts) {
      std::ranges::move(part.timed, std::back_inserter(all.timed));
      std::ranges::move(part.untimed, std::back_inserter(all.untimed));
      part = {};
    }
    return all;
  }

 private:
  struct Both {
    const PieceKey& key;
    View before;
    View after;
  };

  std::vector<Pair> pairs_of(const PieceKey& key) const {
    const Both both{key, View(before_, key), View(after_, key)};
    const bool in_both = both.before.piece().count > 0 && both.after.piece().count > 0;
    std::vector<Pair> pairs;
    const auto add_wait = [&](Measure measure, float Instance::* time) {
      if (sum_of(both.before.piece(), time) + sum_of(both.after.piece(), time) == 0) return;
      Pair wait = pair(both, measure, time);
      if (wait.series) pairs.push_back(std::move(wait));
    };
    if (key.subject == Subject::kStream) {
      pairs.push_back(pair_wholes(both, Measure::kFrame));
      if (in_both) pairs.push_back(pair_wholes(both, Measure::kFrameTail));
      if (in_both) add_wait(Measure::kFrameRunnable, &Instance::total_runnable);
      return pairs;
    }
    const bool is_task = key.subject == Subject::kTask;
    pairs.push_back(pair(both, is_task ? Measure::kExecution : Measure::kSelf, &Instance::self));
    if (!in_both) return pairs;
    if (both.before.holds_others() || both.after.holds_others()) {
      Pair whole = pair_wholes(both, is_task ? Measure::kTaskTotal : Measure::kSliceTotal);
      if (whole.series && pairs.back().series)
        widen_for_glue(pairs.back(), whole, both.after.piece().submits > 0);
      pairs.push_back(std::move(whole));
    }
    add_wait(is_task ? Measure::kQueue : Measure::kRunnable, &Instance::wait_to_run);
    add_wait(is_task ? Measure::kCompletion : Measure::kBlocked, &Instance::other_wait);
    return pairs;
  }

  /// What is left of a slice that mostly holds others is calls and wake-ups, which vary widely.
  /// If it submits a task, the thread that it wakes may even do the whole task on its CPU.
  static void widen_for_glue(Pair& self, const Pair& whole, bool submits) {
    const Series& own = *self.series;
    const double least = std::max(std::min(level_of(own.before), level_of(own.after)), 1.0);
    const double ratio =
        std::max(level_of(whole.series->before), level_of(whole.series->after)) / least;
    const double most_held =
        std::max(level_of(whole.series->before) / std::max(level_of(own.before), 1.0),
                 level_of(whole.series->after) / std::max(level_of(own.after), 1.0));
    if (most_held < 10) return;
    self.timing.slack = std::max(self.timing.slack, std::log1p((submits ? 1 : 0.02) * ratio));
  }

  Pair pair_wholes(const Both& both, Measure measure) const {
    Pair whole = pair(both, measure, &Instance::total);
    if (!whole.series) return whole;
    const auto waits_of = [&](const View& view) {
      return figures_of(samples_of(view.piece(), &Instance::total_runnable), measure);
    };
    const auto before = waits_of(both.before);
    const auto after = waits_of(both.after);
    if (before && after) {
      const double more = Series{*before, *after}.shift();
      const double calmer = level_of(more > 0 ? whole.series->before : whole.series->after);
      whole.cpu_waits = std::copysign(std::log1p(std::abs(more) / std::max(calmer, 1.0)), more);
    } else if (measure == Measure::kFrameTail) {
      // Another program's turns on the CPU make just such a tail, and nothing rules them out.
      whole.cpu_waits = whole.timing.series.shift();
    }
    return whole;
  }

  Pair pair(const Both& both, Measure measure, float Instance::* time) const {
    Pair pair;
    Comparison& comparison = pair.comparison;
    comparison.measure = measure;
    comparison.name = both.key.name;
    comparison.category = both.key.category;
    comparison.stream = both.key.stream;
    const std::vector<double> old_samples = samples_of(both.before.piece(), time);
    const std::vector<double> new_samples = samples_of(both.after.piece(), time);
    const auto before = both.before.measure(measure, old_samples, comparison.before);
    const auto after = both.after.measure(measure, new_samples, comparison.after);
    if (!before || !after) return pair;

    const Piece& piece = both.before.piece();
    const double occasions = both.before.occasions();
    const double level = std::max(level_of(*before), 1.0);
    const auto frame_time =
        both.key.stream ? frame_times_.find(*both.key.stream) : frame_times_.end();
    pair.series = {*before, *after};
    pair.period_ns =
        frame_time != frame_times_.end() ? frame_time->second : both.before.length_ns() / occasions;
    // The state of the caches alone moves an instance by a microsecond or so. Many such instances
    // still count, once they add up to a part of the frame.
    constexpr double kColdStartNs = 1500;
    // Submitting a task wakes a thread or a device, at a cost that depends on where they run.
    constexpr double kWakeUpNs = 30 * kMicrosecond;
    const double instances = static_cast<double>(piece.instances.size()) / occasions;
    const double slack_ns = std::min(kColdStartNs * instances, 0.01 * pair.period_ns) +
                            kWakeUpNs * piece.submits / occasions;
    pair.timing = {.series = pair.series->logarithms(),
                   .percent = percent_for(measure),
                   .slack = std::log1p(slack_ns / level),
                   .weight = level * occasions / both.before.length_ns(),
                   .asleep = both.before.is_asleep() && both.after.is_asleep(),
                   .on_engine = piece.on_engine};
    if (is_operator(measure))
      pair.timing.moments = {moments_of(old_samples), moments_of(new_samples)};
    if (!both.key.stream && both.key.subject == Subject::kSlice && !is_wait(measure)) {
      const bool states_known = piece.instances.front().other_wait >= 0;
      pair.may_be_idle = states_known ? sum_of(piece, &Instance::other_wait) >
                                                sum_of(piece, &Instance::self) / 2 &&
                                            (piece.between_frames || frame_times_.empty())
                                      : piece.between_frames;
    }
    return pair;
  }

  const Observations& before_;
  const Observations& after_;
  std::map<std::string_view, double> frame_times_;
};

}  // namespace

Pairing pair_up(const Observations& before, const Observations& after) {
  return Pairer(before, after).run();
}

}  // namespace weft::diff
