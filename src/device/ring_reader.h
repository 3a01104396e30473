#pragma once

#include <functional>
#include <span>

#include "device/region.h"

namespace weft::device {

/// Follows one of a core's two rings, whatever the firmware does to it meanwhile.
class RingReader {
 public:
  enum Ring : uint8_t { kTrace, kLive };

  /// A copy, with a sound header. Its `clock` is the device's boot, and it is sealed unless it is
  /// the newest, in which case it ends with its last record.
  struct Chunk {
    std::span<format::Word> words;
    /// Those before it have been overwritten.
    bool follows_gap;

    format::ChunkHeader& header() const {
      return *reinterpret_cast<format::ChunkHeader*>(words.data());
    }
    bool is_sealed() const { return (header().flags & format::kSealed) != 0; }
  };
  using Visit = std::function<void(const Chunk&)>;

  RingReader(const Memory& memory, const Core& core, Ring ring, uint32_t position)
      : memory_(memory), core_(core), ring_(ring), position_(position) {}

  /// Visits the sealed chunks that are new in `state`, and the open one.
  void read(const format::RingState& state, const Visit& visit);

  /// The first chunk that has not been read whole.
  uint32_t position() const { return position_; }

 private:
  /// Returns the number of words: none if its slot holds another.
  size_t copy(const format::RingState& state, uint32_t sequence, std::span<format::Word> to) const;

  const Memory& memory_;
  const Core& core_;
  Ring ring_;
  uint32_t position_;
};

}  // namespace weft::device
