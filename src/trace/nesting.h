// What follows from one interval lying inside another on the same track.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "trace/trace.h"

namespace weft {

/// Finds the innermost row of a table around each of a series of intervals, in one pass: the table
/// and the series must both be in order of time.
template <typename Row>
class Enclosing {
 public:
  Enclosing(const Table<Row>& table, size_t tracks)
      : table_(table), open_(table.empty() ? 0 : tracks) {}

  /// None if nothing on `track` holds the whole of [ts, end].
  Id<Row> find(TrackId track, Timestamp ts, Timestamp end) {
    if (table_.empty()) return {};
    for (; next_ < table_.size() && table_[Id<Row>(next_)].ts <= ts; ++next_) {
      const Row row = table_[Id<Row>(next_)];
      if (row.ts + row.dur >= ts) admit(Id<Row>(next_));
    }
    std::vector<Open>& open = open_[track.index()];
    while (!open.empty() && open.back().end < ts) open.pop_back();
    // Ends never rise along `open`, so those that reach far enough come first.
    const auto beyond =
        std::ranges::partition_point(open, [&](const Open& row) { return row.end >= end; });
    return beyond == open.begin() ? Id<Row>() : std::prev(beyond)->id;
  }

  /// In place of `find`, for a table that is nested in itself. Takes the next row, and returns the
  /// innermost of those taken before that hold it, and how many do.
  [[gnu::always_inline]] std::pair<Id<Row>, size_t> admit(Id<Row> id) {
    const Row row = table_[id];
    const Timestamp end = row.ts + row.dur;
    std::vector<Open>& open = open_[row.track_id.index()];
    // An earlier row that ends sooner can never again be the innermost.
    while (!open.empty() && open.back().end < end) open.pop_back();
    const std::pair around(open.empty() ? Id<Row>() : open.back().id, open.size());
    Open& added = open.emplace_back();
    added.end = end;
    added.id = id;
    return around;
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
