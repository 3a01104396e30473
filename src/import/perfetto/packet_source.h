#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/input.h"
#include "import/perfetto/context.h"
#include "import/perfetto/packet.h"

namespace weft::pftrace {

/// Whether content that begins with `head` is a Perfetto trace, which has no magic number.
bool looks_like_trace(std::string_view head);

/// The packets of a file, with the compressed ones expanded in place. Passes over damage.
class PacketSource {
 public:
  PacketSource(Input& input, uint64_t file_bytes, Context& context)
      : input_(input), file_bytes_(file_bytes), context_(context) {}

  /// False at the end. The packet is valid until the next call, and the context has its place.
  bool next(Packet& packet);

 private:
  bool next_in_file(Packet& packet);
  bool next_in_batch(Packet& packet);
  void expand(const WireField& batch);
  void pass_damage(uint64_t claimed_bytes);
  bool find_packet();

  Input& input_;
  uint64_t file_bytes_;
  Context& context_;
  uint64_t largest_packet_ = limits::kEventBytes;

  std::unique_ptr<Decompressor> inflater_;
  std::unique_ptr<Decompressor> zstd_;
  std::vector<char> expanded_;
  std::string_view batch_;  // what is left of `expanded_`
  uint64_t expanded_bytes_ = 0;
};

}  // namespace weft::pftrace
