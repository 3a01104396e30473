#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"
#include "analysis/explain/thresholds.h"

namespace weft::explain {

/// Something that may be why a step took longer than it does in a typical frame. It can claim the
/// step's excess and no more, so it does no harm where the step took its usual time.
struct Lead {
  uint32_t step = 0;
  /// Another frame: whatever delayed it before `until`, and lasted beyond `since`.
  UnitId ahead;
  /// The end of the work of that frame which was waited for, if that is known.
  Moment work;
  Timestamp since = kMinTimestamp;
  Timestamp until;
  /// Or something that went on meanwhile. Its `dur` is the most that it explains.
  Step meanwhile;
};

/// A unit's path, as it grows backward in time. Steps can only be added at its early end, so they
/// always cover the time that was walked exactly once.
class Trail {
 public:
  Trail(const Index& index, std::deque<Waiter>& waiters) : index(index), waiters(waiters) {}

  void restart(UnitId of, Timestamp from) {
    unit = of;
    now_ = from;
    waiter = {};
    evidence = {};
    peer = {};
    grain_ = 0;
    steps_.clear();
    leads_.clear();
    own_tracks.clear();
  }

  /// Frames in a crowd all wait through the same events, and each would have a step for every one.
  /// After this, the steps soon grow to a grain, which is named for the moment at its end.
  void limit_steps(Timestamp floor, size_t crowd) {
    floor_ = floor;
    grain_ = (now_ - floor) / kStepsInCrowd;
    // The crowd's frames share a fixed budget of exact steps.
    exact_steps_left_ = static_cast<int>(kStepsInCrowd * kOwnStepsForOne * kCrowd / crowd);
  }

  /// How far back the walk has come.
  Timestamp now() const { return now_; }

  /// Covers the time back to `from`, if there is any.
  void add(Timestamp from, Activity activity) {
    if (from >= now_) return;
    if (steps_.size() == kBatch && take_steps) flush();
    if (grain_ != 0) coarsen(from, activity);
    activity.waiter = waiter;
    activity.evidence = std::max(activity.evidence, evidence);
    steps_.push_back({from, now_ - from, activity});
    if (peer.ahead) suspect_frame(peer.ahead, peer.work);
    now_ = from;
  }
  void add_unknown(Timestamp from, Doubt doubt, ThreadId thread = {}) {
    add(from, {.doubt = doubt, .thread = thread});
  }

  /// These are about the step that was added last.
  const Step& last() const { return steps_.back(); }
  void suspect_frame(UnitId ahead, Moment work = {}, Timestamp since = kMinTimestamp) {
    leads_.push_back({last_position(), ahead, work, since, last().ts + last().dur});
  }
  void suspect(const Step& meanwhile) {
    if (meanwhile.dur > 0) leads_.push_back({.step = last_position(), .meanwhile = meanwhile});
  }

  void note_own_work(TrackId track) {
    if (own_tracks.size() < Index::kLargestPool && std::ranges::count(own_tracks, track) == 0)
      own_tracks.push_back(track);
  }

  void flush() {
    take_steps();
    steps_.clear();
    leads_.clear();
  }

  /// Since the last flush, the latest first.
  std::span<const Step> steps() const { return steps_; }
  std::span<const Lead> leads() const { return leads_; }

  const Index& index;
  std::deque<Waiter>& waiters;
  UnitId unit;
  /// Who waits for the thread that is being walked, if the walk will return to it.
  const Waiter* waiter = nullptr;
  /// The weakest of the edges that lead from here to the frame's end.
  Evidence evidence{};
  /// A frame of another rank that is being waited for. Each step gets this lead.
  Lead peer;
  /// The threads and engines on which the path has met the frame's own work.
  std::vector<TrackId> own_tracks;
  /// A path may have millions of steps. If this is set, it reads them a batch at a time.
  std::function<void()> take_steps;

 private:
  static constexpr size_t kBatch = 256;

  /// A frame's own work is the more telling, and only a batch shares it.
  static constexpr int kOwnStepsForOne = 16;

  void coarsen(Timestamp& from, Activity& activity) {
    if (exact_steps_left_ > 0) {
      exact_steps_left_ -= activity.is_own ? 1 : kOwnStepsForOne;
    } else if (const Duration extra = from > floor_ ? (from - floor_) % grain_ : 0; extra != 0) {
      // Grains end at fixed moments. Otherwise a short step after a long one would always get one.
      if (extra > now_ - from) activity.evidence = std::max(activity.evidence, Evidence::kSampled);
      from -= extra;
    }
  }

  uint32_t last_position() const { return static_cast<uint32_t>(steps_.size() - 1); }

  Timestamp now_;
  Timestamp floor_;
  Duration grain_ = 0;
  int exact_steps_left_ = 0;
  std::vector<Step> steps_;
  std::vector<Lead> leads_;
};

}  // namespace weft::explain
