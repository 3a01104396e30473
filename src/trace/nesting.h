// What follows from one interval lying inside another on the same track.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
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
    const std::span<const Open> open = open_[track.index()].rows();
    // Ends never rise along `open`, so those that reach far enough come first.
    const auto beyond =
        std::ranges::partition_point(open, [&](const Open& row) { return row.end >= end; });
    return beyond == open.begin() ? Id<Row>() : std::prev(beyond)->id;
  }

  /// In place of `find`, for a table that is nested in itself. Takes the next row, and returns the
  /// innermost of those taken before that hold it, and how many do.
  [[gnu::always_inline]] std::pair<Id<Row>, size_t> admit(Id<Row> id) {
    const Row row = table_[id];
    return open_[row.track_id.index()].push({row.ts + row.dur, id});
  }

 private:
  struct Open {
    Timestamp end = Timestamp(INT64_MAX);
    Id<Row> id;
  };

  /// The rows of one track that may yet be the innermost. One that ends before a later one cannot.
  class Stack {
   public:
    std::span<const Open> rows() const {
      return size_ == kFloor ? std::span<const Open>()
                             : std::span(rows_).first(size_).subspan(kFloor);
    }

    [[gnu::always_inline]] std::pair<Id<Row>, size_t> push(Open row) {
      if (size_ >= rows_.size()) [[unlikely]] {
        rows_.resize(2 * size_);
      }
      // How many have ended cannot be predicted, so the first few are counted without a branch.
      Open* top = &rows_[size_ - 1];
      top -= int{top[0].end < row.end} + int{top[-1].end < row.end} + int{top[-2].end < row.end} +
             int{top[-3].end < row.end};
      while (top->end < row.end) --top;
      top[1] = row;
      size_ = static_cast<size_t>(top + 2 - rows_.data());
      return {top->id, size_ - 1 - kFloor};
    }

   private:
    /// At the bottom lie this many that never end, and have no id.
    static constexpr size_t kFloor = 4;

    std::vector<Open> rows_;
    size_t size_ = kFloor;
  };

  const Table<Row>& table_;
  std::vector<Stack> open_;
  size_t next_ = 0;
};

/// Gives each slice its parent and depth, and its task and frame unless the reader has.
void nest_slices(Trace& trace);

}  // namespace weft
