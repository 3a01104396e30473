// What follows from one interval lying inside another on the same track.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// Finds the innermost row of a table around each of a series of intervals, in one pass: the table
/// and the series must both be in order of time.
template <typename Row>
class Enclosing {
 public:
  Enclosing(const Table<Row>& table, size_t tracks) : table_(table), open_(tracks) {}

  /// None if nothing on `track` holds the whole of [ts, end].
  Id<Row> find(TrackId track, Timestamp ts, Timestamp end) {
    while (next_ < table_.size() && table_[Id<Row>(next_)].ts <= ts) admit_next();
    return find_among_admitted(track, ts, end);
  }

  /// For a table that is nested in itself: looks only at the rows before `admit_next`'s.
  Id<Row> find_among_admitted(TrackId track, Timestamp ts, Timestamp end) {
    std::vector<Open>& open = open_[track.index()];
    while (!open.empty() && open.back().end < ts) open.pop_back();
    // Ends never rise along `open`, so those that reach far enough come first.
    const auto beyond =
        std::ranges::partition_point(open, [&](const Open& row) { return row.end >= end; });
    return beyond == open.begin() ? Id<Row>() : std::prev(beyond)->id;
  }

  void admit_next() {
    const Id<Row> id(next_++);
    const Row row = table_[id];
    std::vector<Open>& open = open_[row.track_id.index()];
    // An earlier row that ends sooner can never again be the innermost.
    while (!open.empty() && open.back().end < row.ts + row.dur) open.pop_back();
    open.push_back({row.ts + row.dur, id});
  }

 private:
  struct Open {
    Timestamp end;
    Id<Row> id;
  };

  const Table<Row>& table_;
  std::vector<std::vector<Open>> open_;
  size_t next_ = 0;
};

/// Gives each slice its parent and depth, and its task and frame unless the reader has.
void nest_slices(Trace& trace);

}  // namespace weft
