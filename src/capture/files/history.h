#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "base/units.h"
#include "capture/files/block_sink.h"

namespace weft {

/// The newest blocks of a capture that is not being written to a file: the kernel's events, those
/// of programs that have ended, and what has been copied from the rings of those that run.
class History {
 public:
  struct Entry {
    EncodedBlock block;
    /// Of its chunks. For notes, when they were made.
    Timestamp begin;
    Timestamp end;
  };

  explicit History(uint64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  void add(Entry entry);
  /// Forgets the oldest blocks until the rest fit. Those that end after `needed_from` may stay
  /// beyond that, up to twice the capacity.
  void trim(std::optional<Timestamp> needed_from);
  void clear();

  /// Those that a file from `from` to `to` needs, in order.
  void for_each(Timestamp from, Timestamp to,
                const std::function<void(const EncodedBlock&)>& visit) const;
  bool has_blocks_of(uint32_t source) const { return blocks_by_source_.contains(source); }
  /// Events up to this time have been forgotten.
  std::optional<Timestamp> forgotten_until() const { return forgotten_until_; }

 private:
  uint64_t capacity_bytes_;
  uint64_t bytes_ = 0;
  std::deque<Entry> entries_;
  std::map<uint32_t, size_t> blocks_by_source_;
  std::optional<Timestamp> forgotten_until_;
};

}  // namespace weft
