// Why frames were late. docs/explain.md defines the terms.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/causes.h"

namespace weft::explain {

struct SlowFrame {
  UnitId unit;
  /// Against the typical frame of its place in a batch, if it is in one.
  Duration excess = 0;
  /// The one with the greatest excess. A frame that took no time has one of no time.
  Cause cause;
};

/// Slow frames that one event, or one spell of overload, made late.
struct Incident {
  /// Positions in the stream's `slow`. `lead` is the one whose causes stand for all.
  std::vector<size_t> frames;
  size_t lead = 0;
  /// When the cause was at work.
  Timestamp ts;
  Timestamp end;
};

/// Incidents with the same kind and culprit; or in a saturated stream, with any congestion.
struct Pattern {
  std::vector<Incident> incidents;
  size_t worst = 0;
  size_t frames = 0;
  MaybeInt period;
  bool is_overload = false;
};

struct Stream {
  StringId name;
  size_t frames = 0;
  size_t missed = 0;
  size_t dropped = 0;
  size_t incomplete = 0;
  MaybeInt typical;   // unknown if no frame is complete
  MaybeInt deadline;  // if all complete frames have the same
  /// How many frames `typical` rests on.
  size_t calm_frames = 0;
  /// Whether most frames spend much of their time waiting for others.
  bool is_saturated = false;
  /// Where its operators stop being recorded, if they do.
  MaybeInt first_bare_frame;

  /// Incomplete frames that the trace, with nothing lost, outlasts by far: the program hung there.
  std::vector<UnitId> unended;

  /// In order of time.
  std::vector<SlowFrame> slow;
  /// The most missed frames first, or with none, the most time lost.
  std::vector<Pattern> patterns;
  /// Positions in `slow` of frames that miss the deadline while no slower than typical.
  std::vector<size_t> typical_misses;
};

/// The streams of a trace, with their slow frames explained. The trace must outlive it.
class Explanation {
 public:
  /// Throws if the options name a frame or slice that the trace lacks.
  Explanation(const Trace& trace, const Options& options);

  const Index& index() const { return index_; }
  const Options& options() const { return options_; }
  std::span<const Stream> streams() const { return streams_; }

  // These are worked out on demand, since those of all frames may take more room than the trace.
  /// For any complete frame, whatever the options pick.
  bool is_slow(UnitId id) const;
  SlowFrame explain(UnitId unit) const;
  /// They sum to the frame's duration, and the greatest excess is first.
  std::vector<Cause> causes_of(const SlowFrame& frame) const {
    return finder_.causes_of(frame.unit);
  }
  /// In order of time.
  std::vector<Step> path_of(const SlowFrame& frame) const { return finder_.path_of(frame.unit); }
  /// The threads that waited for the activity, from the frame's own on.
  std::vector<Waiter> chain_of(const Activity& activity) const;

 private:
  Options options_;
  Index index_;
  mutable CauseFinder finder_;
  std::vector<Stream> streams_;
};

/// Fills `patterns` and `typical_misses`.
void find_patterns(const Index& index, Stream& stream);

/// What the trace lacks for a sure answer, one sentence each.
std::vector<std::string> list_limits(const Explanation& explanation);

}  // namespace weft::explain
