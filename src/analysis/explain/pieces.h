#pragma once

#include <compare>
#include <unordered_map>
#include <vector>

#include "analysis/explain/activity.h"
#include "analysis/explain/index.h"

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

/// What is compared between frames: the same blame, in the same slice of the same role.
using PieceId = Id<struct PieceTag>;

/// A frame's own work of one kind, on threads of one role, in whichever slices.
using Group = std::pair<Kind, uint32_t>;

/// A trail's steps, summed by piece.
class Tally {
 public:
  struct Entry {
    PieceId piece;
    Duration total = 0;
    Step longest;
    Timestamp ts;
    Timestamp end;
  };

  void clear();
  /// Returns the position of its entry.
  uint32_t add(PieceId piece, const Step& step);

  std::span<const Entry> entries() const { return entries_; }
  Duration total_of(PieceId piece) const;

 private:
  std::vector<Entry> entries_;
  std::vector<uint32_t> positions_;  // by piece; one more than the position
};

class Pieces {
 public:
  explicit Pieces(const Index& index) : index_(index) {}

  PieceId piece_of(const Activity& activity);
  const Blame& blame_of(PieceId piece) const { return keys_[piece.index()].blame; }

  std::optional<Group> group_of(PieceId piece) const {
    const Key& key = keys_[piece.index()];
    return key.is_own ? std::optional(Group(key.blame.kind, key.role)) : std::nullopt;
  }

 private:
  struct Key {
    Blame blame;
    bool is_own = false;
    uint32_t role = 0;
    StringId slice;
    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const noexcept {
      return hash_of(key.blame) + size_t{key.slice.index()} * 1'000'003 + size_t{key.role} * 8191;
    }
  };

  static constexpr size_t kRecent = 4096;

  const Index& index_;
  std::unordered_map<Key, PieceId, Hash> ids_;
  std::vector<Key> keys_;
  /// The last answers, by hash. Frames ask the same questions over and over.
  std::vector<PieceId> recent_ = std::vector<PieceId>(kRecent);
};

}  // namespace weft::explain
