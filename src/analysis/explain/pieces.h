#pragma once

#include <compare>
#include <vector>

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"
#include "base/hash_map.h"

namespace weft::explain {

/// A kind and a culprit, as a value that is quick to compare. Threads of one role are one culprit,
/// and so are all CPUs.
struct Blame {
  Kind kind{};
  bool is_role = false;
  uint32_t culprit = 0;
  ProcessId process;  // of a thread, or of a task ahead that is not of the frame's stream

  auto operator<=>(const Blame&) const = default;
};

[[gnu::always_inline]] inline Blame blame_of(const Index& index, const Activity& activity) {
  Blame blame{.kind = activity.kind, .culprit = activity.culprit_name.index()};
  if (activity.culprit_thread) {
    blame.is_role = true;
    blame.culprit = index.role_of(activity.culprit_thread);
    blame.process = index.first_namesake(culprit_process(index.trace, activity));
  } else if (activity.kind == Kind::kUnknown) {
    blame.culprit = static_cast<uint32_t>(activity.doubt);
  } else if (activity.kind == Kind::kStall) {
    blame.culprit = static_cast<uint32_t>(activity.stall);
  } else if (activity.kind == Kind::kQueue && activity.task && !activity.for_unit) {
    blame.process = index.trace.tasks[activity.task].upid;
  }
  return blame;
}

inline size_t hash_of(const Blame& blame) {
  return (uint64_t{blame.culprit} << 8 | static_cast<uint8_t>(blame.kind)) * 0x9e3779b97f4a7c15 >>
         32;
}

/// Whether the pipeline was in its own way: at a stage, on an engine or on a CPU.
inline bool is_congestion(const Index& index, const Activity& activity) {
  return activity.is_behind_own_stream() ||
         (activity.kind == Kind::kPreempted && index.is_in_pipeline(activity.culprit_thread));
}

/// A frame's own work of one kind, on threads of one role, in whichever slices.
using Group = std::pair<Kind, uint32_t>;

/// What is compared between frames: the same blame, in the same slice of the same role.
struct Piece {
  Blame blame;
  bool is_own = false;
  uint32_t role = 0;
  StringId slice;
  bool holds_lock = false;
  Suspension suspension{};

  bool operator==(const Piece&) const = default;
  std::optional<Group> group() const {
    return is_own ? std::optional(Group(blame.kind, role)) : std::nullopt;
  }
};

struct PieceHash {
  size_t operator()(const Piece& piece) const {
    const uint64_t place = uint64_t{piece.slice.index()} << 20 ^ piece.role << 1 ^ piece.is_own;
    return (hash_of(piece.blame) + piece.blame.process.index()) ^
           (place * 0xc2b2ae3d27d4eb4f >> 32);
  }
};

template <typename Value>
using PieceMap = tsl::robin_map<Piece, Value, PieceHash>;

/// Steps, summed by piece.
class Tally {
 public:
  struct Entry {
    Piece piece;
    Duration total = 0;
    Step longest;
    Timestamp ts;
    Timestamp end;
  };

  explicit Tally(const Index& index) : index_(index) {}

  void clear() {
    ++round_;
    entries_.clear();
  }
  /// Returns the position of its entry.
  uint32_t add(const Step& step);

  const std::vector<Entry>& entries() const { return entries_; }
  Duration total_of(const Piece& piece) const;

 private:
  /// One from before the last `clear` is void.
  struct Position {
    uint32_t round = 0;
    uint32_t entry = 0;
  };

  const Index& index_;
  std::vector<Entry> entries_;
  PieceMap<Position> positions_;
  uint32_t round_ = 1;
};

}  // namespace weft::explain
