// Why frames were late. docs/explain.md defines the terms.
#pragma once

#include <string>
#include <vector>

#include "analysis/explain/causes.h"
#include "analysis/explain/drops.h"

namespace weft::explain {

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
  /// Of those, the ones that would have met the deadline, counted from their begins.
  size_t missed_by_late_start = 0;
  size_t dropped = 0;
  size_t incomplete = 0;
  MaybeInt typical;   // unknown if no frame is complete
  MaybeInt deadline;  // if most complete frames have the same
  bool has_deadlines = false;
  /// How many frames `typical` rests on.
  size_t calm_frames = 0;
  /// Whether most frames spend much of their time waiting for others.
  bool is_saturated = false;
  /// The part of `typical` that a frame waits for earlier ones, in a pipeline that is always full.
  Duration typical_queue = 0;
  /// If too few frames are complete for any to be typical, the one of middle length.
  UnitId sample;
  /// Where its operators stop being recorded, if they do.
  MaybeInt first_bare_frame;

  /// Incomplete frames that the trace, with nothing lost, outlasts by far: the program hung there.
  std::vector<UnitId> unended;
  /// Those and the dropped ones.
  std::vector<Drop> drops;

  /// In order of time.
  std::vector<UnitId> all_slow;
  /// The same with their causes, which make the patterns. A slice that Weft chose may be slow a
  /// million times; then these are only the slowest.
  std::vector<SlowFrame> slow;
  /// The most missed frames first, or with none, the most time lost.
  std::vector<Pattern> patterns;
  /// Positions in `slow` of frames that miss the deadline while no slower than typical.
  std::vector<size_t> typical_misses;

  /// With nothing to compare it to, it is neither slow nor typical.
  bool has_one_frame() const { return frames - dropped - incomplete == 1; }
};

/// The streams of a trace, with their slow frames explained. The trace must outlive it.
class Explanation {
 public:
  /// Throws if the options name a frame or slice that the trace lacks.
  Explanation(const Trace& trace, const Options& options);

  const Index& index() const { return index_; }
  const Graph& graph() const { return walkers_.graph; }
  const Options& options() const { return options_; }
  std::span<const Stream> streams() const { return streams_; }

  /// Whether another thread has its name, and whether one in another process does.
  bool has_namesake(ThreadId thread) const { return namesakes_of(thread).threads > 1; }
  bool has_foreign_namesake(ThreadId thread) const { return namesakes_of(thread).is_spread; }

  // These are worked out on demand, since those of all frames may take more room than the trace.
  /// For any complete frame, whatever the options pick.
  bool is_slow(UnitId id) const;
  Duration excess_of(UnitId id) const { return finder_.excess_of(id); }
  const Baseline& baseline_of(UnitId id) const { return finder_.baseline_of(id); }
  SlowFrame explain(UnitId unit) const { return finder_.explain({&unit, 1}).front(); }
  /// They sum to the frame's duration, and the greatest excess is first.
  std::vector<Cause> causes_of(const SlowFrame& frame) const {
    return finder_.causes_of(frame.unit);
  }
  /// In order of time.
  std::vector<Step> path_of(const SlowFrame& frame) const;
  /// If there are more than `most` steps, short neighbours become one, named for the longest.
  std::vector<Step> path_of(const SlowFrame& frame, size_t most) const;

 private:
  struct Namesakes {
    ProcessId first_process;
    size_t threads = 0;
    bool is_spread = false;
  };

  const Namesakes& namesakes_of(ThreadId thread) const {
    return namesakes_.at(index_.trace.threads[thread].name);
  }
  void add_stream(std::span<const UnitId> members, const OpenTasks& open_tasks);

  Options options_;
  Index index_;
  mutable Walkers walkers_;
  mutable CauseFinder finder_;
  std::vector<Stream> streams_;
  std::map<StringId, Namesakes> namesakes_;
};

/// Fills `patterns` and `typical_misses`.
void find_patterns(const Index& index, Stream& stream);

/// What the trace lacks for a sure answer, one sentence each.
std::vector<std::string> list_limits(const Explanation& explanation);

}  // namespace weft::explain
