#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "trace/reorder.h"
#include "trace/repairs.h"
#include "trace/trace.h"
#include "trace/window.h"

namespace weft {

/// A moment on a track that a flow passes through. It binds to the innermost slice there.
struct FlowPoint {
  uint64_t flow = 0;
  Timestamp ts;
  TrackId track_id;
};

/// What every reader shares. A reader adds rows in any order, with the facts that its
/// format states, and `finish` derives the rest.
class TraceBuilder {
 public:
  template <typename Row>
  [[gnu::always_inline]] Id<Row> add(const Row& row) {
    return trace_.table<Row>().add(row);
  }
  /// Many rows at once, as Table::append takes them. Returns the id of the first.
  template <typename Make>
  auto append(size_t count, Make make) {
    return trace_.table<decltype(make(count))>().append(count, make);
  }
  /// What has been added so far.
  template <typename Row>
  [[gnu::always_inline]] const Table<Row>& table() const {
    return trace_.table<Row>();
  }
  template <typename Row>
  [[gnu::always_inline]] Row operator[](Id<Row> id) const {
    return table<Row>()[id];
  }
  std::string_view operator[](StringId text) const { return trace_.strings[text]; }
  template <typename Visit>
  void for_each_table(Visit visit) const {
    weft::for_each_table(trace_, visit);
  }
  auto args_of(ArgSetId set) const { return trace_.args_of(set); }
  /// One cell, to change it: `builder.at<&Frame::dur>(id) = 5`.
  template <auto member, typename Row>
  [[gnu::always_inline]] auto& at(Id<Row> id) {
    return trace_.table<Row>().template at<member>(id);
  }
  template <typename Row>
  void store(Id<Row> id, const Row& row) {
    trace_.table<Row>().store(id, row);
  }
  /// Removes the rows for whose ids `is_gone` holds. References to them become none, links to them
  /// go, and ids that are held elsewhere become stale.
  template <typename Row, typename IsGone>
  void remove_if(IsGone is_gone) {
    filter_ids(trace_, trace_.table<Row>(), [&](Id<Row> id) { return !is_gone(id); });
    drop_dangling_links(trace_);
  }

  /// A stable sort by `less`, which compares two ids. Ids that are held elsewhere become stale.
  template <typename Row, typename Less>
  void sort(Less less) {
    sort_rows(trace_, trace_.table<Row>(), less);
  }

  /// Without this, the trace covers its first and last event.
  void set_bounds(Timestamp origin, Timestamp start, Timestamp end) {
    trace_.origin = origin;
    trace_.start = start;
    trace_.end = end;
    has_bounds_ = true;
  }
  /// Makes the bounds hold `ts`, and the origin no later than `origin`.
  void widen_bounds_to(Timestamp ts, MaybeTime origin);
  Timestamp origin() const { return trace_.origin; }
  TimeBase& time_base() { return trace_.time_base; }
  /// For a reader that has passed over what a window does not need.
  Outside& outside() { return trace_.outside; }
  /// One sentence for the user.
  void warn(std::string sentence) { trace_.warnings.push_back(std::move(sentence)); }
  std::span<const std::string> warnings() const { return trace_.warnings; }

  /// Interns text from outside. Invalid UTF-8 is replaced, and counted.
  StringId text(std::string_view bytes);
  /// None if no row can have this text.
  StringId find_text(std::string_view text) const { return trace_.strings.find(text); }

  /// Adds a thread together with its track.
  ThreadId add_thread(const Thread& thread);
  TrackId track_of(ThreadId thread) const { return thread_tracks_[thread.index()]; }
  TrackId engine_track(StringId device, StringId engine);
  TrackId counter_track(ProcessId process, StringId category, StringId name);
  /// A new track at each call.
  TrackId add_async_track(StringId name, ProcessId process, ThreadId thread = {}) {
    return trace_.tracks.add(
        {.name = name, .kind = TrackKind::kAsync, .utid = thread, .upid = process});
  }

  /// Starts a set, which takes the arguments that are added until the next one starts.
  ArgSetId begin_args() { return ArgSetId(arg_sets_++); }
  /// Numbers that many sets, for `append` to fill in their order, and returns the first.
  ArgSetId begin_arg_sets(size_t count) { return ArgSetId((arg_sets_ += count) - count); }
  void add_arg(StringId key, const ArgValue& value) {
    trace_.args.add({ArgSetId(arg_sets_ - 1), key, value});
  }

  void add_flow_point(const FlowPoint& point) { flow_points_.push_back(point); }

  /// Counts a repair or guess in `stats`.
  void count(Repair repair, int64_t times = 1) { count_stored(repair.name, times); }
  /// Takes over a count that a file holds from when it was made.
  void count_stored(std::string_view stat, int64_t times);

  /// For a reader that goes on to find frames or tasks in what it has read: puts the tables in
  /// order of time, and nests the slices. Ids of timed rows that are held elsewhere become stale.
  void order_rows();

  /// Puts the tables in order of time, and derives: the nesting of slices; their frames and tasks,
  /// from the scopes around them; each task's frames, start and finish; missed deadlines; flows;
  /// the names of thread tracks and the sources of losses. Widens `start` and `end` to hold
  /// every row, and then cuts the trace to `window`.
  Trace finish(const Window& window = {}) &&;

 protected:
  /// For what works on whole traces, such as a merge. No reader does.
  Trace& trace() { return trace_; }

 private:
  Trace trace_;
  std::vector<TrackId> thread_tracks_;
  std::map<std::tuple<StringId, StringId>, TrackId> engine_tracks_;
  std::map<std::tuple<ProcessId, StringId, StringId>, TrackId> counter_tracks_;
  std::map<std::string, int64_t, std::less<>> stats_;
  std::vector<FlowPoint> flow_points_;
  size_t arg_sets_ = 0;
  bool has_bounds_ = false;
};

}  // namespace weft
