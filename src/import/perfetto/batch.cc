#include "import/perfetto/batch.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>
#include <utility>

#include "import/common/limits.h"

namespace weft::pftrace {
namespace {

constexpr size_t kMostPackets = 65'536;
/// Perfetto's own compressed packets expand to less.
constexpr size_t kUsualExpansion = 8 * kMiB;

}  // namespace

bool Batch::take(PacketSource& source) {
  if (expanded_.size() > kUsualExpansion) *this = Batch();
  const bool has_any = source.take(stretch_);
  rest_ = stretch_.bytes;
  place = stretch_.place;
  return has_any;
}

void Batch::decode(bool may_grow) {
  packets.clear();
  events.clear();
  bundles.clear();
  expanded_bytes = 0;
  damage = std::exchange(stretch_.damage, {});
  if (inner_.empty()) {
    const WireField compressed = decode_from(rest_, false);
    if (compressed.tag == 0) return;
    if (!expand(compressed, may_grow ? limits::kEventBytes : kUsualExpansion)) {
      if (!may_grow) return;
      damage = Damage::kHugeExpansion;
    }
    rest_.remove_prefix(Extent::of(rest_).size());
  }
  if (decode_from(inner_, true).tag == 0) return;
  damage = Damage::kCompressedTwice;
  inner_.remove_prefix(Extent::of(inner_).size());
}

WireField Batch::decode_from(std::string_view& unread, bool is_inner) {
  std::string_view bytes = unread;  // stays in registers
  const uint64_t end = stretch_.place + stretch_.bytes.size();
  WireField compressed;
  for (size_t count = packets.size(); !bytes.empty() && count < kMostPackets; ++count) {
    if (!is_inner) place = end - bytes.size();
    const Extent extent = Extent::of(bytes);
    Packet& packet = packets.emplace_back();
    packet.place = place;
    if (!extent.fits(bytes) || !packet.parse(extent.body_in(bytes))) [[unlikely]] {
      packets.pop_back();
      damage = is_inner ? Damage::kCompressedData : Damage::kData;
      for (size_t skipped = 1; skipped != 0; skipped = doubtful_bytes(bytes)) {
        bytes.remove_prefix(skipped);
      }
      break;
    }
    if (packet.payload.tag == proto::packet::kTrackEvent) [[likely]] {
      packet.decoded = events.add(packet.payload.bytes());
    } else if (packet.payload.tag == proto::packet::kFtraceEvents) {
      packet.decoded = bundles.add(packet.payload.bytes());
    } else if (packet.is_compressed()) {
      compressed = packet.payload;
      packets.pop_back();
      break;
    }
    bytes.remove_prefix(extent.size());
  }
  unread = bytes;
  return compressed;
}

bool Batch::inflate_at_once(std::string_view packed) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> codec(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!codec) throw std::bad_alloc();
  size_t taken = 0;
  size_t size = 0;
  if (libdeflate_zlib_decompress_ex(codec.get(), packed.data(), packed.size(), expanded_.data(),
                                    expanded_.size(), &taken, &size) != LIBDEFLATE_SUCCESS ||
      taken != packed.size()) {
    return false;
  }
  inner_ = {expanded_.data(), size};
  expanded_bytes = size;
  return true;
}

bool Batch::expand(const WireField& compressed, size_t limit) {
  const bool is_zstd = compressed.tag == proto::packet::kZstd;
  if (!is_zstd && !expanded_.empty() && inflate_at_once(compressed.bytes())) return true;
  std::unique_ptr<Decompressor>& codec = is_zstd ? zstd_ : inflater_;
  if (!codec) {
    codec =
        Decompressor::make(is_zstd ? Decompressor::Codec::kZstd : Decompressor::Codec::kDeflate);
  }
  codec->reset();

  size_t size = 0;
  for (std::string_view packed = compressed.bytes(); !codec->is_damaged();) {
    if (size >= limit) return false;
    if (size == expanded_.size()) expanded_.resize(std::max<size_t>(2 * size, 256 * kKiB));
    const size_t left = packed.size();
    const size_t count = codec->expand(
        packed, std::span(expanded_).first(std::min(limit, expanded_.size())).subspan(size));
    if (count == 0 && packed.size() == left) break;
    expanded_bytes = size += count;
  }
  // The checksum comes last, so all that a damaged stream gave is in doubt.
  if (codec->is_complete()) {
    inner_ = {expanded_.data(), size};
  } else {
    damage = Damage::kCompressedData;
  }
  return true;
}

}  // namespace weft::pftrace
