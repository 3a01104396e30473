#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/common/input.h"

namespace weft::pftrace {

/// Whether content that begins with `head` is a Perfetto trace, which has no magic number.
bool looks_like_trace(std::string_view head);

/// After damage: how much to skip before asking again. 0 where packets begin, or nothing is left.
size_t doubtful_bytes(std::string_view bytes);

enum class Damage : uint8_t {
  kData,
  kCut,
  kHugePacket,
  kCompressedData,
  kHugeExpansion,
  kCompressedTwice
};

/// Whole packets, of which a compressed one is the last. Or else damage.
struct Stretch {
  uint64_t place = 0;
  std::string bytes;
  std::optional<Damage> damage;
};

/// Cuts a file into stretches, mostly by the lengths of its packets alone.
class PacketSource {
 public:
  explicit PacketSource(Input& input) : input_(input) {}

  /// False at the end.
  bool take(Stretch& stretch);

 private:
  /// What comes after `offset` bytes, with the whole packet there if it can be had.
  std::string_view peek_packet(size_t offset);
  /// The size of the next stretch.
  size_t measure(bool checks_all);
  Damage pass_damage();

  Input& input_;
  bool was_damaged_ = false;
};

}  // namespace weft::pftrace
