// Most of a packet means nothing without those before it: names are interned, times are deltas and
// tracks are uuids. So reading has two steps. Several batches at once are taken apart into plain
// structs, which needs no state. Then a Machine gives those their meaning, in the file's order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "import/common/decompressor.h"
#include "import/perfetto/event_fields.h"
#include "import/perfetto/ftrace_records.h"
#include "import/perfetto/packet.h"
#include "import/perfetto/packet_source.h"

namespace weft::pftrace {

/// A stretch of the file, and what has been decoded of it.
class Batch {
 public:
  /// False at the end of the file.
  bool take(PacketSource& source);

  /// Replaces what was decoded with what comes next. One round mostly does it all, but stops at
  /// damage, and before it takes much memory. Only a batch whose turn has come `may_grow` large.
  void decode(bool may_grow);
  bool has_more() const { return !rest_.empty() || !inner_.empty(); }

  std::vector<Packet> packets;
  DecodedEvents events;
  DecodedBundles bundles;
  /// It comes after the packets, at `place`.
  std::optional<Damage> damage;
  uint64_t place = 0;
  uint64_t expanded_bytes = 0;

 private:
  /// Takes packets from `unread`. Stops before a compressed one, and returns its payload.
  WireField decode_from(std::string_view& unread, bool is_inner);
  /// Fills `inner_`, or sets `damage`. False if it would take `limit` bytes or more.
  bool expand(const WireField& compressed, size_t limit);
  /// Twice as fast, for a sound zlib stream that fits in the room that earlier ones have made.
  bool inflate_at_once(std::string_view packed);

  Stretch stretch_;
  std::string_view rest_;  // of the stretch
  std::unique_ptr<Decompressor> inflater_;
  std::unique_ptr<Decompressor> zstd_;
  std::vector<char> expanded_;
  std::string_view inner_;  // what is left of `expanded_`
};

}  // namespace weft::pftrace
