// Totals of slices by name.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/hash_map.h"
#include "trace/query/buckets.h"
#include "trace/query/coverage.h"
#include "trace/trace.h"

namespace weft {

/// For totals of what is never negative. A file can claim durations whose sum has no int64.
inline int64_t saturating_add(int64_t total, int64_t more) {
  return __builtin_add_overflow(total, more, &total) ? INT64_MAX : total;
}

/// The slices of each category and name. Groups are numbered in order of their first slices.
class SlicesByName {
 public:
  explicit SlicesByName(const Trace& trace);

  size_t size() const { return members_.keys(); }
  /// In order of time.
  std::span<const SliceId> operator[](size_t group) const { return members_[group]; }
  /// Calls `visit(id)` for each of a group. They lie far apart, so their times and tracks are
  /// fetched ahead, as are their cells of any `other_columns`.
  void for_each_in(size_t group, auto visit, const auto&... other_columns) const {
    constexpr size_t kAhead = 24;
    const std::span<const SliceId> ids = members_[group];
    const Table<Slice>& slices = trace_.slices;
    for (size_t next = 0; next < ids.size(); ++next) {
      const uint32_t soon = ids[std::min(next + kAhead, ids.size() - 1)].index();
      __builtin_prefetch(&slices.column<&Slice::ts>()[soon]);
      __builtin_prefetch(&slices.column<&Slice::dur>()[soon]);
      __builtin_prefetch(&slices.column<&Slice::track_id>()[soon]);
      (__builtin_prefetch(&other_columns[soon]), ...);
      visit(ids[next]);
    }
  }
  /// Calls `work` for each group, in parallel if they are large enough.
  void for_each_group(const std::function<void(size_t)>& work) const;
  /// By group, the time in its slices that none of their children covers.
  std::vector<Duration> self_times() const;

 private:
  struct Name {
    StringId name;
    StringId category;
    bool operator==(const Name&) const = default;
  };
  /// Most names have one category, and so need no hashing.
  struct FirstUse {
    StringId category;
    Id<Name> group;
  };

  /// None if it has none yet.
  Id<Name> group_of(const Slice& slice) const;

  const Trace& trace_;
  std::vector<FirstUse> first_uses_;  // by name; at 0, for no name
  HashMap<Name, Id<Name>> other_uses_;
  Buckets<SliceId> members_;
};

/// The sum of the durations of one name's slices. One that lies inside another on its track adds
/// nothing, so that recursion counts once.
class TotalTime {
 public:
  /// In order of time.
  void add(TrackId track, Timestamp ts, Duration dur) {
    Timestamp& latest = latest_ends_.try_emplace(track.index(), kMinTimestamp).first.value();
    total_ = saturating_add(total_, ts + dur > latest ? dur : 0);
    latest = std::max(latest, ts + dur);
  }

  Duration total() const { return total_; }

 private:
  // Tracks are numbered densely, and so are their own hash.
  tsl::robin_map<uint32_t, Timestamp> latest_ends_;
  Duration total_ = 0;
};

/// The slices of one track that may yet get children, each with a `Note` of the caller's.
template <typename Note>
class OpenSlices {
 public:
  struct Open {
    SliceId id;
    Note note;
    /// Children may overlap, so only what this has not covered yet comes off the parent.
    BusyTime children;
  };

  /// Calls `close(open)` for each that lies inside `parent`, or with none, for all. Returns the
  /// parent, or null.
  Open* close_down_to(SliceId parent, auto close) {
    for (; !open_.empty() && open_.back().id != parent; open_.pop_back()) close(open_.back());
    return open_.empty() ? nullptr : &open_.back();
  }
  /// Slices must come in the table's order, each after closing down to its parent.
  void open(SliceId id, const Note& note) { open_.push_back({id, note}); }

 private:
  std::vector<Open> open_;  // outermost first
};

}  // namespace weft
