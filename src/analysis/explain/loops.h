// Finds the loop of a program that marks no frames.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/explain/thresholds.h"
#include "analysis/explain/units.h"

namespace weft::explain {

/// The slices of one name.
struct Instances {
  StringId name;
  int64_t count = 0;
  Duration total = 0;
  Duration pauses = 0;  // before each, on its track
  // The first, on the first track that has any.
  TrackId first_track;
  Timestamp first_ts;
};

struct Round {
  /// Of its first slice, among those that repeat.
  uint32_t position = 0;
  /// How many of those it has.
  uint32_t size = 0;
  Duration dur = 0;
};

/// The slices that repeat, and lie within none that does.
class Repeats {
 public:
  /// `names` has one for each slice of the trace, or none to leave it out.
  Repeats(const Trace& trace, std::span<const StringId> names);

  /// In order of time, and those that begin together in order of their tracks.
  std::span<const SliceId> slices() const { return slices_; }
  Slice slice_at(size_t position) const { return trace_.slices[slices_[position]]; }
  StringId name_at(size_t position) const { return names_[slices_[position].index()]; }

  std::vector<Instances> tally() const;
  /// A slice that polls, or waits for the next picture, is the pause between frames. Where there is
  /// next to no other work, though, sleep must stand for it.
  void drop_idle(const TimeIdle& time_idle);
  /// Returns whether any other track had slices.
  bool keep_tracks_of(StringId name);

  /// Cuts each track at the positions that `begins_round` accepts. What follows the loop is no part
  /// of its last round, and a last round that is cut short is left out.
  std::vector<Round> cut(const std::function<bool(size_t)>& begins_round) const;

 private:
  uint32_t number_of(SliceId id) const { return numbers_[names_[id.index()].index()]; }

  const Trace& trace_;
  std::span<const StringId> names_;
  /// By string: from 1 up for the names that repeat, and else 0.
  std::vector<uint32_t> numbers_;
  uint32_t count_ = 1;
  std::vector<SliceId> slices_;
};

/// By string.
std::vector<uint32_t> count_each(std::span<const StringId> names, const Trace& trace);
/// Of the names that repeat, the one with the most time; none if there is none.
StringId costliest_of(std::span<const Instances> names);
/// Of the slices that come as often as that one: the one after a clear pause, or else the first.
StringId start_of_round(std::span<const Instances> names, StringId anchor_name);

/// What a round did.
struct RoundSample {
  Duration dur = 0;
  std::vector<StringId> names;
};
/// Whether most of the work is in rounds that resemble others, and many of them take about as long.
bool repeats_same_work(std::span<const RoundSample> rounds);

/// Adds the rounds as units. With one name in all the loop, they are its slices.
void take_rounds(const Repeats& repeats, std::span<const Round> rounds, Units& units);

// A network's layers repeat too, so for these the outermost loop is sought. Each may find none.
/// On the threads of the processes that work in steps.
void take_steps_of_hosts(Units& units);
/// `repeats` are those of engines.
void take_steps_of_engines(const Repeats& repeats, Units& units);

/// Adds the units of the loop, if there is a true one. Returns a track on which something repeats.
TrackId take_loop(const TimeIdle& time_idle, Units& units);
/// Makes one unit of each process that works in steps, or else of `track`, if that is given.
void take_whole_run(TrackId track, Units& units);

}  // namespace weft::explain
